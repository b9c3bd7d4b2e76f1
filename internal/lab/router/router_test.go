package router

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

// expect checks that a packet changes in nothing but its destination, Segments Left and hop limit.
func (r rig) expect(sent probe, neighbour, destination string, left byte) {
	r.Helper()
	sent.hopLimit, sent.payload = 64, 100
	r.send(sent)
	want := sent
	want.destination, want.left, want.hopLimit = destination, left, 63
	if got, packet := r.receive(); got != neighbour || !bytes.Equal(packet, want.bytes()) {
		r.Errorf("sent %+v, and %s got\n%x, but %s should get\n%x", sent, got, packet, neighbour, want.bytes())
	}
}

func (r rig) expectError(sent probe, icmpType byte) {
	r.Helper()
	r.send(sent)
	if got, packet := r.receive(); got != "r1" || packet[6] != unix.IPPROTO_ICMPV6 || packet[40] != icmpType {
		r.Errorf("sent %+v, and %s got %x, not an ICMPv6 error of type %d", sent, got, packet, icmpType)
	}
}

func TestForwarding(t *testing.T) {
	for name, c := range map[string]struct {
		sent                   probe
		neighbour, destination string
		left                   byte
	}{
		"another's SID":           {probe{destination: "5f00:0:4:3::"}, "r4", "5f00:0:4:3::", 0},
		"End shifts":              {probe{destination: "5f00:0:3:4:5:6:1002:e004"}, "r4", "5f00:0:4:5:6:1002:e004:0", 0},
		"End shifts first":        {probe{destination: "5f00:0:3:4::", segments: "fd12::1", left: 1}, "r4", "5f00:0:4::", 1},
		"End, full SRH":           {probe{destination: "5f00:0:3::", segments: "5f00:0:3:: 5f00:0:4:: fd12::1", left: 2}, "r4", "5f00:0:4::", 1},
		"End, reduced SRH":        {probe{destination: "5f00:0:3::", segments: "fd12::1", left: 1}, "r2", "fd12::1", 0},
		"End, and back":           {probe{destination: "5f00:0:3::", segments: "fd11::1", left: 1}, "r1", "fd11::1", 0},
		"End twice":               {probe{destination: "5f00:0:3:3:4::"}, "r4", "5f00:0:4::", 0},
		"End, then End.X":         {probe{destination: "5f00:0:3::", segments: "5f00:0:3:e004:8::", left: 1}, "r4", "5f00:0:8::", 0},
		"End, then the kernel's":  {probe{destination: "5f00:0:3::", segments: "fcff:3::1 5f00:0:4::", left: 2}, "r4", "5f00:0:4::", 0},
		"the kernel's, then End":  {probe{destination: "fcff:3::1", segments: "fcff:3::1 5f00:0:3:4:: fd12::1", left: 2}, "r4", "5f00:0:4::", 1},
		"End.X shifts":            {probe{destination: "5f00:0:3:e002:4:5:1002:e004"}, "r2", "5f00:0:4:5:1002:e004::", 0},
		"End.X, reduced SRH":      {probe{destination: "5f00:0:3:e004::", segments: "fd12::1", left: 1}, "r4", "fd12::1", 0},
		"End.X, and back":         {probe{destination: "5f00:0:3:e001:4::"}, "r1", "5f00:0:4::", 0},
		"End.X, then its own End": {probe{destination: "5f00:0:3:e004:3::"}, "r4", "5f00:0:3::", 0},
		"End.X, then its own address": {
			probe{destination: "5f00:0:3:e004::", segments: "fcff:3::1 fd12::1", left: 2}, "r4", "fcff:3::1", 1,
		},
	} {
		t.Run(name, func(t *testing.T) { newRig(t, r3).expect(c.sent, c.neighbour, c.destination, c.left) })
	}
}

func TestErrors(t *testing.T) {
	const unreachable, tooBig, timeExceeded = 1, 2, 3
	r := newRig(t, r3)
	testenv.IP(t, "link set to-r4 mtu 1300")
	for _, destination := range []string{"5f00:0:3:4::", "5f00:0:3:e004:8::"} {
		r.expectError(probe{destination: destination, hopLimit: 1}, timeExceeded)
		r.expectError(probe{destination: destination, hopLimit: 64, payload: 1300}, tooBig)
	}
	r.expectError(probe{destination: "5f00:0:3:e009:8::", hopLimit: 64}, unreachable)
	r.expectError(probe{destination: "5f00:0:3:e004::", hopLimit: 64}, unreachable)
	testenv.IP(t, "link set to-r4 down")
	r.expectError(probe{destination: "5f00:0:3:e004:8::", hopLimit: 64}, unreachable)
}

func TestBadListsAreDropped(t *testing.T) {
	r := newRig(t, r3)
	r.send(probe{destination: "5f00:0:3::", segments: "fd12::1", left: 2, hopLimit: 64, payload: 100})
	r.send(probe{destination: "5f00:0:3::", segments: strings.Repeat("5f00:0:3:3:3:3:3:3 ", 3) + "fd12::1", left: 4, hopLimit: 64})
	r.expect(probe{destination: "5f00:0:3:4::"}, "r4", "5f00:0:4::", 0)
}

func TestAnotherBlockReplacesTheFirst(t *testing.T) {
	r := newRig(t, r3)
	for block, c := range map[string]struct{ endX, sent, want string }{
		"fc00::/16":       {"fc00:3:e004::", "fc00:3:3:e004:5:6:7:8", "fc00:5:6:7:8::"},
		"fc00:a:b::/48":   {"fc00:a:b:3:e004::", "fc00:a:b:3:3:e004:7:8", "fc00:a:b:7:8::"},
		"fc00:a:b:c::/64": {"fc00:a:b:c:3:e004::", "fc00:a:b:c:3:3:e004:8", "fc00:a:b:c:8::"},
	} {
		moved := r3
		moved.Block = netip.MustParsePrefix(block)
		testenv.Must(t, moved.Serve())
		if got := moved.EndX(4); got != netip.MustParseAddr(c.endX) {
			t.Errorf("End.X in %s is %s", block, got)
		}
		r.expect(probe{destination: c.sent}, "r4", c.want, 0)
		r.expect(probe{destination: "5f00:0:3:4::"}, "r2", "5f00:0:3:4::", 0)
	}
}
