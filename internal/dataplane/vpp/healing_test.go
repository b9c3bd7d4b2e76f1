package vpp

import (
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/dataplane/suite"
	"sixlane.dev/sixlane/internal/testenv"
)

var ipv4, ipv6 = suite.Families[0], suite.Families[1]

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, and want one with %q", err, part)
		}
	}
}

func (p *process) awaitChange(t testing.TB, what string) {
	t.Helper()
	testenv.Eventually(t, "the data plane says that "+what, func() bool {
		select {
		case <-p.changed:
			return true
		default:
			return false
		}
	})
}

func TestANewVPPIsToldEverything(t *testing.T) {
	for name, s := range map[string]setup{"KernelPods": {}, "Memifs": {memif: &dataplane.Memif{}}, "AFXDP": {driver: config.DriverAFXDP}} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, s)
			for _, f := range suite.Families {
				busy := n.Busy(f)
				n.Apply(busy)
				n.awaitChange(t, "VPP has come")

				n.kill()
				n.awaitChange(t, "VPP has gone")
				testenv.Eventually(t, "Apply says that there is no VPP", func() bool {
					err := n.Plane.Apply(busy)
					return err != nil && strings.Contains(err.Error(), "no VPP answers")
				})
				// The node's own stack must not take over.
				if s.memif == nil {
					n.ExpectDrop(n.A[suite.Blue], suite.Flow(f.A, f.Far, 80))
				}

				n.start(t)
				n.Apply(busy)
				n.AwaitUnderlay()
				n.ExpectBusy(f)
			}
			if repairs := n.Stats().Repairs; repairs != 0 {
				t.Errorf("a new VPP counted as %d repairs", repairs)
			}
		})
	}
}

func TestAVPPThatHangsIsGivenUp(t *testing.T) {
	n := newNode(t, setup{})
	busy := n.Busy(ipv6)
	testenv.Must(t, n.command.Process.Signal(syscall.SIGSTOP))
	wantError(t, n.Plane.Apply(busy), "VPP has stopped answering")
	testenv.Must(t, n.command.Process.Signal(syscall.SIGCONT))
	n.Apply(busy)
	n.ExpectBusy(ipv6)
}

func TestDriftIsRepairedAndCounted(t *testing.T) {
	n := newNode(t, setup{})
	busy := n.Busy(ipv6)
	n.Apply(busy)
	bindingSID := regexp.MustCompile(`fd44:2::/64\s+(\S+)`).FindStringSubmatch(n.cli(t, "show sr steering-policies"))[1]
	for _, damage := range []string{
		"set interface state host-sxla1 down",
		"delete host-interface name sxla1",
		"delete host-interface name sxlup",
		"set ip neighbor host-sxla1 fd44:1::11 02:00:00:00:00:99 static",
		"set urpf ip6 rx off host-sxla1",
		"set interface mtu packet 576 host-sxlup",
		"set interface unnumbered del host-sxla1",
		"set interface ip address del host-sxlup fd01::11/64",
		"sr localsid del prefix 5f00:0:1001:e011::/128 fib-table 20001",
		"sr localsid del prefix 5f00:0:1001:e011::/128 fib-table 20001\nsr localsid prefix 5f00:0:1001:e011::/128 behavior end.dt6 2 fib-table 20001",
		"sr steer del l3 fd44:2::/64 via bsid " + bindingSID + " fib-table 1",
		"sr policy mod bsid " + bindingSID + " add sl next fcff:9::1",
		"cnat translation del 0",
		"set acl-plugin acl permit index 0",
		"create loopback interface",
	} {
		before := n.Stats().Repairs
		for command := range strings.Lines(damage) {
			n.cli(t, command)
		}
		n.Plane.Distrust()
		testenv.Must(t, n.Plane.Apply(busy))
		if n.Stats().Repairs == before {
			t.Errorf("%q was not counted", damage)
		}
		t.Log("after:", damage)
		n.Apply(busy)
		n.AwaitUnderlay()
		n.ExpectBusy(ipv6)
	}
}

func TestAnInterfaceThatIsMadeAnewIsTakenAgain(t *testing.T) {
	n := newNode(t, setup{})
	state := n.Usual()
	testenv.IP(t, "link delete sxla1")
	a := n.NewPort("a1")
	a.Leg, a.Network, a.Addresses = n.A[suite.Blue].Leg, suite.Blue, n.A[suite.Blue].Addresses
	state.Attachments[2] = a.Attachment
	testenv.Must(t, n.Plane.Apply(state))
	p := suite.Flow(ipv4.A, ipv4.B, 80)
	n.Expect(a, p, n.B[suite.Blue], p)
	n.Expect(n.B[suite.Blue], p.Reply(), a, p.Reply())
}

func TestAnEmptyStateLeavesNothing(t *testing.T) {
	n := newNode(t, setup{memif: &dataplane.Memif{}})
	busy := n.Busy(ipv4)
	busy.Node.Accepts = dataplane.Accepts{IPIP: true, VXLANPort: 4789}
	n.Apply(busy)
	n.Restart()
	n.Apply(dataplane.State{})
	for command, leftover := range map[string]string{
		"show interface": `host-|memif|loop|pipe|ipip|vxlan`, "show sr policies": `BSID`, "show sr localsids": `Address`, "show memif": `abstract`,
		"show acl-plugin acl": `acl-index`, "show abf policy": `policy:`, "show cnat translation": `10\.96`, "show ip fib summary": `VRF:(1|2|10000|3000.),`,
	} {
		if shown := n.cli(t, command); regexp.MustCompile(leftover).MatchString(shown) {
			t.Errorf("%s:\n%s", command, shown)
		}
	}

	testenv.Must(t, Remove())
	if links := testenv.Run(t, "ip link show sxlup"); strings.Contains(links, "NOARP") || !strings.Contains(links, "group default") {
		t.Errorf("the uplink was not given back: %s", links)
	}
	if tables := testenv.Run(t, "nft list tables"); strings.Contains(tables, "vpp") {
		t.Errorf("the node still has %s", tables)
	}
}

func TestTheNodePassesNetworkPolicyAndThoseBehindItDoNot(t *testing.T) {
	n := newNode(t, setup{})
	for _, f := range suite.Families {
		n.Apply(n.Busy(f))
		probe := suite.Flow(f.Own, f.B, 80)
		n.Expect(n.Stack, probe, n.B[0], probe)
		probe.From = netip.AddrPortFrom(f.Own, 61000)
		n.ExpectDrop(n.Stack, probe)
	}
}
