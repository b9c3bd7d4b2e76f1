//go:build interop

package vpn

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"text/template"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/guest"
)

//go:embed zebra.conf bgpd.conf
var configurations embed.FS

// tap is a lab host's interface to a guest.
const tap = "to-frr"

// router is a guest that runs FRR. It stands behind one of the lab's provider edges, and takes over its locator.
// The exported fields fill in its configuration.
type router struct {
	*guest.Guest
	upstream harness.Place

	Address, RouterID netip.Addr
	Locator           netip.Prefix
	ASN, NodesASN     int64
	Nodes             []netip.Addr
	Families          []string
	Sites             []site
}

// site is a VRF, with one host in it.
type site struct {
	tenant
	host harness.Place
	echo *harness.Server
}

// Every site has the same addresses.
var (
	siteGateways = []netip.Prefix{netip.MustParsePrefix("10.20.1.1/24"), netip.MustParsePrefix("fd00:20:0:1::1/64")}
	siteHost     = harness.Addresses("10.20.1.2", "fd00:20:0:1::2")
)

func newSite(t *testing.T, of tenant, customer string) site {
	host := harness.Host(t, customer)
	host.Addresses = siteHost
	return site{tenant: of, host: host}
}

// serve needs the router to be there, since the host has no interface without it.
func (s *site) serve(t *testing.T) { s.echo = s.host.Serve(t, harness.EchoPort) }

// startRouter returns once every node has a session with it.
func startRouter(t *testing.T, name string, asn int64, sites ...site) router {
	edge, err := harness.Lab(t).Topology.Edge(name)
	harness.Must(t, err)
	r := router{
		upstream: harness.Host(t, name),
		Address:  edge.Locator.Addr().Next(), RouterID: edge.RouterID, Locator: netip.MustParsePrefix(edge.Locator.Addr().String() + "/64"),
		ASN: asn, NodesASN: ourASN, Families: []string{"ipv4", "ipv6"}, Sites: sites,
	}
	for _, node := range harness.Nodes {
		r.Nodes = append(r.Nodes, harness.Host(t, node).Address(harness.IPv6))
	}
	r.Guest = r.boot(t)
	r.joinUnderlay(t)
	for _, s := range sites {
		r.attach(t, s)
	}
	r.startFRR(t)

	harness.Create(t, &v1alpha1.BGPPeer{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.BGPPeerSpec{Address: r.Address.String(), ASN: asn}})
	t.Cleanup(func() { // before the BGPPeer goes, and its routes with it
		if t.Failed() {
			t.Logf("%s's logs and routes:\n%s\n%s", name, r.Must(t, "tail /tmp/*.log; ip route show table all proto bgp"),
				r.ask(t, "show bgp ipv4 vpn", "show bgp vrf all ipv4", "show bgp nexthop"))
		}
	})
	harness.Kubectl(t, "wait", "--for=condition=Ready", "--timeout="+harness.Patience.String(), "bgppeer/"+name)
	return r
}

func (r router) boot(t *testing.T) *guest.Guest {
	tools := harness.Lab(t).Toolbox
	ip, err := exec.LookPath("ip") // busybox's knows no seg6
	harness.Must(t, err)
	options := guest.Options{
		Taps: []*os.File{guest.TapIn(t, r.upstream, tap)}, Modules: []string{"vrf"},
		Programs: map[string]string{"ip": ip}, Files: map[string]string{},
	}
	for _, s := range r.Sites {
		options.Taps = append(options.Taps, guest.TapIn(t, s.host, tap))
	}
	for _, daemon := range []string{"zebra", "bgpd"} {
		var text strings.Builder
		harness.Must(t, template.Must(template.ParseFS(configurations, daemon+".conf")).Execute(&text, r))
		options.Programs[daemon], options.Files["etc/frr/"+daemon+".conf"] = tools.Program(daemon), harness.WriteFile(t, daemon, text.String())
	}
	t.Setenv("LD_LIBRARY_PATH", tools.FRRLibraries()) // or ldd would not find them
	return guest.Start(t, options)
}

func (r router) joinUnderlay(t *testing.T) {
	r.upstream.Run(t, "ip", "address", "add", "fe80::1/64", "dev", tap, "nodad")
	r.upstream.Run(t, "ip", "route", "add", r.Locator.String(), "via", "fe80::2", "dev", tap)
	// FRR resolves no next hop and no SID by a default route.
	r.Must(t, `
		sysctl -w net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.vrf.strict_mode=1
		ip link set eth0 up
		ip address add fe80::2/64 dev eth0 nodad
		ip address add %[1]s dev lo
		ip sr tunsrc set %[1]s
		ip route add fd00:10::/64 via fe80::1 dev eth0
		ip route add 5f00::/32 via fe80::1 dev eth0`, r.Address)
}

func (r router) portOf(of tenant) string {
	return fmt.Sprint("eth", 1+slices.IndexFunc(r.Sites, func(s site) bool { return s.tenant == of }))
}

func (r router) attach(t *testing.T, s site) {
	r.Must(t, `
		ip link add %[1]s up type vrf table %[2]d
		ip link set %[3]s up master %[1]s`, s.Name, s.Table, r.portOf(s.tenant))
	r.announce(t, s.tenant)
	for i, gateway := range siteGateways {
		s.host.Run(t, "ip", "address", "add", netip.PrefixFrom(siteHost[i], gateway.Bits()).String(), "dev", tap, "nodad")
		s.host.Run(t, "ip", "route", "add", "default", "via", gateway.Addr().String())
	}
}

// announce gives the router its addresses in a site, whose prefixes FRR then advertises.
func (r router) announce(t *testing.T, of tenant) {
	for _, gateway := range siteGateways {
		r.Must(t, "ip address add %s dev %s nodad", gateway, r.portOf(of))
	}
}

func (r router) withdraw(t *testing.T, of tenant) {
	r.Must(t, "ip address flush dev %s scope global", r.portOf(of))
}

func (r router) startFRR(t *testing.T) {
	r.Must(t, `
		mkdir -p /var/run/frr /var/tmp
		echo root:x:0:0::/: >/etc/passwd
		printf 'root:x:0:\nfrrvty:x:1:root\n' >/etc/group
		export LD_LIBRARY_PATH=%s
		for daemon in zebra bgpd; do
			$daemon --daemon --user=root --group=root --vty_addr=127.0.0.1 --log=file:/tmp/$daemon.log >/tmp/$daemon-start.log 2>&1
		done`, harness.Lab(t).Toolbox.FRRLibraries())
}

// ask uses bgpd's own terminal, since vtysh is slow to start under emulation.
func (r router) ask(t *testing.T, commands ...string) string {
	t.Helper()
	return r.Must(t, `printf 'terminal length 0\n%s\nexit\n' | nc 127.0.0.1 2605`, strings.Join(commands, `\n`))
}

func show[T any](t *testing.T, r router, what string) (shown T) {
	t.Helper()
	_, answer, _ := strings.Cut(r.ask(t, "show bgp "+what+" json"), " json")
	if err := json.NewDecoder(strings.NewReader(answer)).Decode(&shown); err != nil {
		t.Fatalf("show bgp %s: %v: %q", what, err, answer)
	}
	return shown
}

// heard returns the prefixes in FRR's VPN tables under a route distinguisher, sorted.
func (r router) heard(t *testing.T, distinguisher string) (prefixes []netip.Prefix) {
	t.Helper()
	type table struct {
		Routes struct {
			RouteDistinguishers map[string]map[netip.Prefix]json.RawMessage
		}
	}
	for _, family := range r.Families {
		for prefix := range show[table](t, r, family+" vpn").Routes.RouteDistinguishers[distinguisher] {
			prefixes = append(prefixes, prefix)
		}
	}
	slices.SortFunc(prefixes, netipx.ComparePrefix)
	return prefixes
}

// installed returns the SID of each prefix that the guest's kernel encapsulates in a VRF.
func (r router) installed(t *testing.T, of tenant) map[netip.Prefix]netip.Addr {
	t.Helper()
	sids := map[netip.Prefix]netip.Addr{}
	for _, family := range []string{"-4", "-6"} {
		var routes []struct {
			Dst  string
			Segs []netip.Addr
		}
		harness.Must(t, json.Unmarshal([]byte(r.Must(t, "ip %s -json route show vrf %s", family, of.Name)), &routes))
		for _, route := range routes {
			if len(route.Segs) > 0 {
				sids[parseDestination(route.Dst)] = route.Segs[0]
			}
		}
	}
	return sids
}

// served returns the SID at which the guest's kernel decapsulates a family into a VRF.
func (r router) served(t *testing.T, of tenant, family harness.Family) netip.Addr {
	t.Helper()
	action := harness.Choose(family, "End.DT4", "End.DT6")
	return parseDestination(r.Must(t, `ip -6 route | awk '/action %s [a-z]*table %d / { print $1 }'`, action, of.Table)).Addr()
}

// parseDestination reads a route's, of which ip leaves out a host's length.
func parseDestination(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text) // an invalid one equals nothing that is wanted
	return prefix
}
