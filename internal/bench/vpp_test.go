package bench

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/srv6"
)

func TestRunVPPSaysWhatItLacks(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := RunVPP(t.Context(), VPPOptions{Rounds: 2, Duration: time.Second}); !errors.Is(err, lab.ErrNoVPP) {
		t.Errorf("with no vpp on PATH: %v", err)
	}
	for want, options := range map[string]VPPOptions{
		`there is no test "rtt"`: {Tests: []string{"rtt"}, Rounds: 2, Duration: time.Second},
		"at least 2 rounds":      {Rounds: 1, Duration: time.Second},
		"at least 10ms":          {Rounds: 2},
	} {
		if _, err := RunVPP(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheLargestPacketsFillThePodsMTU(t *testing.T) {
	for underlay, payload := range map[int]int{standardMTU: fullPayload, jumboMTU: tunnelSizes[len(tunnelSizes)-1].payload} {
		if mtu, err := srv6.PodMTU(underlay, config.Default().MaxSegments); err != nil || mtu != payload+udpHeaders {
			t.Errorf("on an underlay of %d the pods' MTU is %d, and the payload %d: %v", underlay, mtu, payload, err)
		}
	}
}

func TestParseRuntimeAddsUpEachDriver(t *testing.T) {
	got := parseRuntime(`Time 18.8, 10.000000 sec internal node vector rate 0.00 loops/sec 545959.42
  vector rates in 1.2916e2, out 1.2948e2, drop 5.3115e-2, punt 0.0000e0
     Name          State      Calls   Vectors  Suspends  Packet-Clocks  Vectors/Call
eth0-tx            active         2       100         0         1.00e1         50.00
memif4/0-tx        active         4       200         0         2.50e1         50.00
host-pod1-tx       active         1        10         0         3.00e3         10.00
memif-input     interrupt wa    400       300         0         1.00e2           .75
`)
	want := map[string]nodeWork{"memif-tx": {6, 300, 6000}, "af-packet-tx": {1, 10, 30000}, "memif-input": {400, 300, 30000}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// countedFlow sends batches that grow, so that to receive them out of order shows.
type countedFlow struct {
	sent, received, deepest int
	closers
}

func (f *countedFlow) send() (int, error) {
	f.sent++
	f.deepest = max(f.deepest, f.sent-f.received)
	return f.sent, nil
}

func (f *countedFlow) receive(sent int) error {
	if f.received++; sent != f.received {
		return errors.New("out of order")
	}
	return nil
}

func TestAPipelineKeepsToItsDepthAndDrains(t *testing.T) {
	for length, deepest := range map[time.Duration]int{0: 1, 100 * time.Millisecond: 3} {
		f := &countedFlow{}
		total, err := (&pipeline{flow: f, depth: 3}).carry(length)
		if err != nil || f.received != f.sent || f.deepest != deepest || total != f.sent*(f.sent+1)/2 {
			t.Errorf("in %v it counted %d of %+v: %v", length, total, f, err)
		}
	}
}
