package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/delay"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// MaxDelay is the longest delay of a link. Neighbour discovery gives up on a round trip of three seconds.
const MaxDelay = time.Second

var milliseconds = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+) ?(?i:ms)?$`)

// ParseDelay reads a number of milliseconds, such as 20, 0.5 or 20ms.
func ParseDelay(text string) (time.Duration, error) {
	if match := milliseconds.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		if value, err := time.ParseDuration(match[1] + "ms"); err == nil && value <= MaxDelay {
			return value, nil
		}
	}
	return 0, badDelay(text)
}

func badDelay(text string) error {
	return fmt.Errorf("a link cannot have the delay %q: give milliseconds from 0 to %d, such as 20 or 0.5", text, MaxDelay.Milliseconds())
}

// SetDelay has the link between two hosts take that much longer in each direction. Zero removes the delay, and
// nothing else does: not SetLink, and not a reboot.
func (l *Lab) SetDelay(a, b string, wanted time.Duration) error {
	if wanted < 0 || wanted > MaxDelay {
		return badDelay(wanted.String())
	}
	cable, err := l.Topology.Link(a, b)
	if err != nil {
		return err
	}
	return l.withDelay(cable, func(setting delay.Setting, old time.Duration) error {
		if err := setting.Set(wanted); err != nil {
			return err
		}
		switch {
		case wanted == 0:
			time.Sleep(old) // for the lines to empty
			return l.stopDelay(cable)
		case old == 0:
			if err := l.startDelay(cable); err != nil {
				return errors.Join(err, setting.Set(0), l.stopDelay(cable))
			}
		}
		return nil
	})
}

// whileUndelayed takes a link's delay away for as long as its interfaces are being replaced.
func (l *Lab) whileUndelayed(cable topology.Link, replace func() error) error {
	return l.withDelay(cable, func(_ delay.Setting, current time.Duration) error {
		if current == 0 {
			return replace()
		}
		if err := errors.Join(l.outer().Stop(delayName(cable)), replace()); err != nil {
			return err
		}
		return l.startDelay(cable)
	})
}

// withDelay lets one caller at a time see and change a link's delay.
func (l *Lab) withDelay(cable topology.Link, do func(delay.Setting, time.Duration) error) error {
	setting, err := delay.OpenSetting(l.path(delayName(cable)))
	if err != nil {
		return err
	}
	defer setting.Close()
	if err := setting.Lock(); err != nil {
		return err
	}
	current, err := setting.Get()
	if err != nil {
		return err
	}
	return do(setting, current)
}

func delayName(cable topology.Link) string { return "delay-" + cable.A.Host + "-" + cable.B.Host }

// startDelay runs the lines in the outer machine, whose control group leaves them their real-time priority.
func (l *Lab) startDelay(cable topology.Link) error {
	program := machine.Program{
		Name: delayName(cable), Path: machine.Self, Log: l.path("logs", delayName(cable)+".log"),
		Args: []string{"sixlane-lab", "internal", "delay", l.Name(), cable.A.Host, cable.B.Host},
	}
	if err := l.outer().Start(program); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	return waitFor(ctx, "the delay", kernelPoll, func(context.Context) error {
		if crashed, _ := l.outer().Crashed(); slices.ContainsFunc(crashed, func(p machine.Program) bool { return p.Name == program.Name }) {
			stop(errors.New(program.LastWords()))
		}
		return l.onBothEnds(cable, func(device netlink.Link) error {
			if open, err := delay.IsOpen(device); err != nil || open {
				return err
			}
			return fmt.Errorf("%s sends directly", device.Attrs().Name)
		})
	})
}

func (l *Lab) stopDelay(cable topology.Link) error {
	return errors.Join(l.onBothEnds(cable, delay.Bypass), l.outer().Stop(delayName(cable)))
}

func (l *Lab) onBothEnds(cable topology.Link, do func(netlink.Link) error) error {
	return errors.Join(l.onDevice(cable.A, do), l.onDevice(cable.B, do))
}

// RunDelay carries the frames of the link between two hosts, for SetDelay. It returns only on failure.
func (l *Lab) RunDelay(a, b string) error {
	cable, err := l.Topology.Link(a, b)
	if err != nil {
		return err
	}
	setting, err := delay.OpenSetting(l.path(delayName(cable)))
	if err != nil {
		return err
	}
	if err := delay.Prioritize(); err != nil {
		slog.Warn("with no real-time priority, busy cores will lengthen the delay", "cause", err)
	}
	runtime.GOMAXPROCS(3) // one for each Line, and one for all else
	failures := make(chan error)
	if err := l.onBothEnds(cable, func(device netlink.Link) error {
		line, err := delay.Open(device)
		if err == nil {
			go func() { failures <- line.Run(setting) }()
		}
		return err
	}); err != nil {
		return err
	}
	return <-failures
}
