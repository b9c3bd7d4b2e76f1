package peer

import (
	"encoding/json"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Isolated(m) }

// trialTo sets up the loopback of the tests' own network, which every goroutine shares.
func trialTo(t *testing.T, target string, traffic Traffic) Trial {
	testenv.IP(t, "link set lo up mtu 1400")
	return Trial{Traffic: traffic, Target: netip.MustParseAddrPort(target), Token: 7, Patience: 30 * time.Second, Duration: 200 * time.Millisecond}
}

// serve starts the server's half, and returns what waits for it.
func serve(t *testing.T, trial Trial) func() Reading {
	trial.Serve = true
	replies := make(chan Reply, 1)
	go func() { replies <- answer(t.Context(), Request{&trial}) }()
	return func() Reading {
		t.Helper()
		reply := <-replies
		if reply.Error != "" {
			t.Fatal("the server:", reply.Error)
		}
		return reply.Reading
	}
}

func play(t *testing.T, trial Trial) (client, server Reading) {
	t.Helper()
	served := serve(t, trial)
	client, err := trial.run(t.Context())
	testenv.Must(t, err)
	return client, served()
}

func TestDatagramsFillTheMTU(t *testing.T) {
	for _, c := range []struct {
		target, route        string
		maxMTU, mtu, payload int
	}{
		{target: "127.0.0.1:5201", mtu: 1400, payload: 1372},
		{target: "[::1]:5201", mtu: 1400, payload: 1352},
		{target: "127.0.0.1:5201", maxMTU: 1000, mtu: 1000, payload: 972},
		{target: "127.0.0.1:5201", maxMTU: 9000, mtu: 1400, payload: 1372},
		{target: "127.0.0.9:5201", route: "local 127.0.0.9 dev lo table local mtu 1300", mtu: 1300, payload: 1272},
	} {
		trial := trialTo(t, c.target, Datagrams)
		if trial.MaxMTU = c.maxMTU; c.route != "" {
			testenv.IP(t, "address replace 127.0.0.9/32 dev lo\nroute replace "+c.route)
		}
		client, server := play(t, trial)
		if server.Received == 0 || client.MTU != c.mtu || server.Bytes != server.Received*uint64(c.payload) {
			t.Errorf("%+v: the client has %+v, and the server %+v", c, client, server)
		}
	}
}

func TestTheServerCountsItsOwnDatagramsAndTheGaps(t *testing.T) {
	trial := trialTo(t, "127.0.0.1:5201", Datagrams)
	served := serve(t, trial)
	datagram := func(token, number uint64) []byte { return label(make([]byte, 100), token, number) }
	s, _, err := trial.meet(t.Context(), unix.SOCK_DGRAM, func(s socket, _ int) error { return trial.greet(t.Context(), s, datagram(trial.Token, 0)) })
	testenv.Must(t, err)
	defer s.close()
	// Every fourth is sent, among a stranger's and runts, until the port is closed.
	for number := uint64(4); err == nil; number += 4 {
		for _, one := range [][]byte{datagram(trial.Token, number), datagram(99, 1<<40), {1}} {
			if _, err = unix.Write(int(s), one); err != nil {
				break
			}
		}
		time.Sleep(time.Millisecond)
	}
	if server := served(); server.Received == 0 || server.Sent < 4*server.Received || server.Sent >= 1<<39 || server.Bytes != 100*server.Received {
		t.Errorf("got %+v, want at most a quarter of those sent, of 100 bytes each", server)
	}
}

func TestStreamsAndExchanges(t *testing.T) {
	for _, target := range []string{"127.0.0.1:5201", "[::1]:5201"} {
		if client, server := play(t, trialTo(t, target, Stream)); client.MTU != 1400 || server.Bytes == 0 || server.MemoryBytes == 0 {
			t.Errorf("a stream to %s: the client has %+v, and the server %+v", target, client, server)
		}
		if client, _ := play(t, trialTo(t, target, Exchanges)); client.RoundTrip <= 0 || client.RoundTripP99 <= 0 {
			t.Errorf("exchanges with %s: the client has %+v", target, client)
		}
	}
}

func TestMaxMTULimitsSegmentsAndAStrangerIsPassedOver(t *testing.T) {
	trial := trialTo(t, "127.0.0.1:5201", Stream)
	trial.MaxMTU, trial.Duration = 1000, 0
	served := serve(t, trial)
	testenv.Eventually(t, "the server listens", func() bool {
		stranger, err := net.Dial("tcp", trial.Target.String())
		if err != nil {
			return false
		}
		defer stranger.Close()
		_, err = io.WriteString(stranger, "12345678")
		testenv.Must(t, err)
		if answer, _ := io.ReadAll(stranger); len(answer) > 0 {
			t.Fatal("a stranger got an answer")
		}
		return true
	})
	s, _, err := trial.dial(t.Context())
	testenv.Must(t, err)
	const timestamps = 12
	if size, err := unix.GetsockoptInt(int(s), unix.IPPROTO_TCP, unix.TCP_MAXSEG); size != 1000-40-timestamps {
		t.Errorf("segments have %d bytes: %v", size, err)
	}
	s.close()
	served()
}

func TestAnAbsentServerIsReported(t *testing.T) {
	for _, traffic := range []Traffic{Stream, Datagrams, Exchanges} {
		trial := trialTo(t, "127.0.0.1:5202", traffic)
		trial.Patience = 50 * time.Millisecond
		if got := answer(t.Context(), Request{&trial}).Error; !strings.Contains(got, "cannot reach 127.0.0.1:5202") || !strings.Contains(got, "refused") {
			t.Errorf("%s: got %q", traffic, got)
		}
	}
}

func TestTheEndOfTheInputCutsATrialShort(t *testing.T) {
	in, requests := io.Pipe()
	go func() {
		_ = json.NewEncoder(requests).Encode(Request{&Trial{Traffic: Silence, Duration: time.Hour}})
		requests.Close()
	}()
	testenv.Must(t, Serve(t.Context(), in, io.Discard, time.Hour))
}

func TestServeGivesUp(t *testing.T) {
	silent, requests := io.Pipe()
	defer requests.Close()
	if err := Serve(t.Context(), silent, io.Discard, time.Millisecond); err == nil || !strings.Contains(err.Error(), "no request came") {
		t.Errorf("with no requests: %v", err)
	}
	if err := Serve(t.Context(), strings.NewReader("hello"), io.Discard, time.Hour); err == nil || !strings.Contains(err.Error(), "reading a request") {
		t.Errorf("with no JSON: %v", err)
	}
}

func TestUsageCountsInterruptsButNotWaitingOrStolenTime(t *testing.T) {
	read := func(ticks string) usage {
		folder := t.TempDir()
		testenv.Must(t, os.WriteFile(filepath.Join(folder, "stat"), []byte("cpu  "+ticks+"\ncpu0 "+ticks+"\n"), 0o644))
		testenv.Must(t, os.WriteFile(filepath.Join(folder, "meminfo"), []byte("MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\n"), 0o644))
		proc, err := procfs.NewFS(folder)
		testenv.Must(t, err)
		found, err := usageIn(proc)
		testenv.Must(t, err)
		return found
	}
	// user, nice, system, idle, iowait, irq, softirq, steal, guest, guest_nice
	before, after := read("100 100 100 100 100 100 100 100 0 0"), read("110 101 112 140 105 102 115 115 0 0")
	if busy := after.busySince(before); math.Abs(busy-0.4) > 1e-9 || after.memoryInUse != 400<<10 || after.busySince(after) != 0 {
		t.Errorf("%v busy, and %+v", busy, after)
	}
}
