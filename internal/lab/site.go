package lab

import (
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/internal/srv6"
)

// Site numbers a lab's addresses, so that labs of different sites can be joined. Site 0 keeps the chart's defaults.
type Site int

// LastSite is the highest.
const LastSite Site = 9

// nodesPerSite divides the locators' node numbers, of which the first 0x1000 are for routers.
const nodesPerSite = 0x1000

func (s Site) check(topology string) error {
	switch {
	case s < 0 || s > LastSite:
		return fmt.Errorf("there is no site %d: choose from 0 to %d", s, LastSite)
	case s != 0 && topology != "basic":
		return fmt.Errorf("%s keeps its published addresses, and so cannot be site %d: give the site to a basic lab", topology, s)
	}
	return nil
}

// ASN is the site's autonomous system.
func (s Site) ASN() int64 { return 64512 + int64(s) }

// values are the chart values that set the site's cluster apart. The user's come after them, and so win.
func (s Site) values() Values {
	if s == 0 {
		return nil
	}
	return Values{
		fmt.Sprintf("pods.cidrs={10.%d.0.0/16,fd00:%[1]d::/56}", 244+s),
		fmt.Sprintf("locators.firstNode=%d", s.firstNode()),
		fmt.Sprintf("locators.lastNode=%d", s.firstNode()+nodesPerSite-1),
		fmt.Sprintf("bgp.asn=%d", s.ASN()),
	}
}

func (s Site) firstNode() int { return int(s+1) * nodesPerSite }

// locators holds those of the site's nodes.
func (s Site) locators(block netip.Prefix) netip.Prefix {
	const siteBits = 4
	return netip.PrefixFrom(srv6.NewLocator(block, uint16(s.firstNode())).Addr(), block.Bits()+siteBits)
}

// podRanges are the chart's unless it is given others, IPv6 first.
func (s Site) podRanges() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix(fmt.Sprintf("fd00:%d::/56", 244+s)), netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/16", 244+s)),
	}
}

// podSubnets are a node's parts of the podRanges, for a plugin that does not choose its own.
func (s Site) podSubnets(node int) []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix(fmt.Sprintf("fd00:%d:0:%d::/64", 244+s, node)), netip.MustParsePrefix(fmt.Sprintf("10.%d.%d.0/24", 244+s, node)),
	}
}

func (s Site) serviceRanges() []netip.Prefix {
	return []netip.Prefix{
		netip.MustParsePrefix(fmt.Sprintf("fd00:%d::/112", 96+s)), netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/16", 96+s)),
	}
}

func (s Site) dnsAddresses() []netip.Addr {
	return []netip.Addr{netip.MustParseAddr(fmt.Sprintf("fd00:%d::a", 96+s)), netip.MustParseAddr(fmt.Sprintf("10.%d.0.10", 96+s))}
}
