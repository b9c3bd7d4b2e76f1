package outage

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Isolated(m) }

// tallyOf reads a character a millisecond: a datagram that arrives, one that is lost (x), or a stalled sender (space).
// They arrive last first.
func tallyOf(history string) *tally {
	t := &tally{first: 1000}
	for now, fate := range history {
		if fate != ' ' {
			if number := t.send(time.Duration(now) * time.Millisecond); fate != 'x' {
				defer t.arrive(number)
			}
		}
	}
	return t
}

func TestOnlyLossMakesAGap(t *testing.T) {
	steady := strings.Repeat(".", steadyRun)
	for history, want := range map[string]Report{
		"....":         {4, 0, 0},
		"..      ..":   {4, 0, 0},
		"..x":          {3, 1, 2 * time.Millisecond},
		".xx..xxxx.x.": {12, 7, 5 * time.Millisecond},
		".x    x.":     {4, 2, 7 * time.Millisecond},
	} {
		counted := tallyOf(history + steady)
		end, found := counted.steadyFrom(want.Sent)
		if got := counted.take(end); !found || got != want {
			t.Errorf("%q gives %+v, want %+v", history, got, want)
		}
		counted.arrive(1000) // reported on already
		if got := counted.take(steadyRun - 1); got != (Report{Sent: steadyRun - 1}) {
			t.Errorf("after %q, the next report is %+v", history, got)
		}
	}
}

func TestTrafficThatStumblesIsNotSteady(t *testing.T) {
	almost := strings.Repeat(".", steadyRun-1)
	if _, found := tallyOf("." + almost + "x" + almost).steadyFrom(1); found {
		t.Error("found a steady run")
	}
}

type here struct{}

func (here) Do(_ string, f func() error) error { return f() }

func TestLossInEitherDirectionIsMeasured(t *testing.T) {
	const cut = 50 * time.Millisecond
	for _, addresses := range [][2]string{{"127.0.0.1", "127.0.0.2"}, {"::1", "fd00::2"}} {
		testenv.NewNetwork(t)
		testenv.IP(t, "address add fd00::2 dev lo nodad")
		client, server := End{"client", netip.MustParseAddr(addresses[0])}, End{"server", netip.MustParseAddr(addresses[1])}
		stream, err := Start(t.Context(), here{}, client, server)
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, stream.Close()) })

		for _, deaf := range []netip.Addr{client.Address, server.Address} {
			family := map[bool]string{true: "ip", false: "ip6"}[deaf.Is4()]
			testenv.Run(t, fmt.Sprintf("nft add table inet cut ; add chain inet cut in { type filter hook input priority 0 ; } ; "+
				"add rule inet cut in %s daddr %s counter drop", family, deaf))
			testenv.Eventually(t, "a loss", func() bool { return !strings.Contains(testenv.Run(t, "nft list ruleset"), "packets 0 ") })
			brief, cancel := context.WithTimeout(t.Context(), cut)
			if _, err := stream.Report(brief); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("while %s hears nothing, Report gives %v", deaf, err)
			}
			cancel()
			testenv.Run(t, "nft delete table inet cut")
			if report, err := stream.Report(t.Context()); err != nil || report.Lost == 0 || report.Longest < cut {
				t.Errorf("after %s heard nothing for %v: %+v, %v", deaf, cut, report, err)
			}
		}
		if report, err := stream.Report(t.Context()); err != nil || report.Sent == 0 || report.Lost > 0 || report.Longest > 0 {
			t.Errorf("with no failure: %+v, %v", report, err)
		}
	}
}
