package plan

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/config"
)

func TestChooseUnderlay(t *testing.T) {
	interfaces := []Interface{
		{Name: "lo", Index: 1, MTU: 65536, Addresses: []netip.Addr{addr("fd09::1")}},
		{Name: "mgmt", Index: 2, MTU: 1500, Ethernet: true, Addresses: []netip.Addr{addr("192.0.2.1"), addr("fd01::5"), addr("fd01::7")}},
		{Name: "fabric0", Index: 3, MTU: 9000, Ethernet: true, Addresses: []netip.Addr{addr("fd02::1")}},
		{Name: "fabric1", Index: 4, MTU: 4000, Ethernet: true},
		{Name: "old", Index: 5, MTU: 1500, Ethernet: true, Addresses: []netip.Addr{addr("198.51.100.1")}},
	}
	cidr := func(text string) []netip.Prefix { return []netip.Prefix{prefix(text)} }
	for _, test := range []struct {
		internalIP, previous string
		underlay             config.Underlay
		want                 string
	}{
		{"fd01::7", "fd01::5", config.Underlay{}, "fd01::7 [{mgmt 2}] 1500 192.0.2.1"},
		{"192.0.2.1", "::", config.Underlay{}, "fd01::5 [{mgmt 2}] 1500 192.0.2.1"},
		{"192.0.2.1", "fd01::7", config.Underlay{}, "fd01::7 [{mgmt 2}] 1500 192.0.2.1"},
		// The MTU is that of the interface with the tunnels, not of the one that Kubernetes uses.
		{"fd01::7", "fd01::7", config.Underlay{Interfaces: []string{"fabric0"}}, "fd02::1 [{fabric0 3}] 9000 invalid"},
		{"fd01::7", "::", config.Underlay{CIDRs: cidr("fd02::/64")}, "fd02::1 [{fabric0 3}] 9000 invalid"},
		{"fd01::7", "::", config.Underlay{CIDRs: cidr("fd02::/64"), MTU: 1600}, "fd02::1 [{fabric0 3}] 1600"},
		{"fd01::7", "::", config.Underlay{CIDRs: cidr("fd09::/64"), Interfaces: []string{"fabric*"}}, "fd09::1 [{fabric0 3} {fabric1 4}] 4000"},
		{"fd09::1", "::", config.Underlay{Interfaces: []string{"fabric1"}}, "fd09::1 [{fabric1 4}] 4000"},
		{"198.51.100.1", "::", config.Underlay{}, "invalid IP [{old 5}] 1500 198.51.100.1"},
		{"fd02::1", "::", config.Underlay{CIDRs: cidr("192.0.2.0/24")}, "fd01::5 [{mgmt 2}] 1500 192.0.2.1"},
		{"fd01::7", "::", config.Underlay{CIDRs: append(cidr("198.51.100.0/24"), cidr("fd02::/64")...)}, "fd02::1 [{fabric0 3} {old 5}] 1500 198.51.100.1"},

		{"203.0.113.1", "::", config.Underlay{}, "NoIPv6Address: node n has no IPv6 address"},
		{"fd01::7", "::", config.Underlay{CIDRs: cidr("10.0.0.0/8")}, "NoIPv4Address: node n has no IPv4 address in underlay.cidrs"},
		{"fd01::7", "::", config.Underlay{CIDRs: cidr("fd77::/64")}, "NoIPv6Address: node n has no IPv6 address in underlay.cidrs"},
		{"fd01::7", "::", config.Underlay{Interfaces: []string{"eth*"}}, "NoUplink: no interface of node n matches"},
		{"fd09::1", "::", config.Underlay{}, "NoUplink: lo cannot carry the tunnels"},
	} {
		cfg := config.Default()
		cfg.Underlay = test.underlay
		underlay, problem := ChooseUnderlay(cfg, Node{Name: "n", Addresses: []netip.Addr{addr(test.internalIP)}}, interfaces, addr(test.previous))
		got := fmt.Sprint(underlay.Address, underlay.Uplinks, underlay.MTU, underlay.IPv4)
		if problem != nil {
			got = problem.Reason + ": " + problem.Message
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
