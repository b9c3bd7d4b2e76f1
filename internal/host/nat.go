package host

import (
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
)

// A flow that the stack translates gets a source port above the ephemeral range. It could otherwise take the tuple of a
// live direct flow to the same backend, which conntrack has never seen, and reset it. The ports below that range are
// for the flows that the data plane balances.
const (
	FirstTranslatedPort = 61000
	lastTranslatedPort  = 65535
	firstEphemeralPort  = 32768
)

const natTable = "sixlane"

var (
	// Before kube-proxy's, which would choose any port.
	earlyNATChain = &nftables.Chain{
		Name: "postrouting-early", Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityRef(*nftables.ChainPriorityNATSource - 10),
	}
	// After kube-proxy's and portmap's chains: the first that picks a source wins, and theirs know more.
	natChain = &nftables.Chain{
		Name: "postrouting", Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityRef(*nftables.ChainPriorityNATSource + 10),
	}
	guardChain = &nftables.Chain{
		Name: "forward", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookForward, Priority: nftables.ChainPriorityFilter,
	}
)

// chainsOf guards in a chain of its own, since no NAT chain sees a flow that an earlier one has masqueraded.
func chainsOf(want request) []filledChain {
	guards := overlayGuards(want, wasDNATed())
	if want.Shared || want.Lent {
		guards = slices.Concat(guards, guardRules(want.uplinks), overlayGuards(want))
	}
	var chains []filledChain
	if want.Lent {
		chains = append(chains, filledChain{earlyNATChain, lentRules(want.Stack)})
	}
	if !want.Shared {
		chains = append(chains, filledChain{natChain, natRules(want.Stack)})
	}
	if guards != nil {
		chains = append(chains, filledChain{guardChain, guards})
	}
	return chains
}

const forgedTunnel = "masqueraded, a pod's tunnel would look like the node's own"

// guardRules do for VPP's pods, or another plugin's, what could_be_srv6 does in eBPF.
func guardRules(uplinks []dataplane.Interface) (rules []rule) {
	for _, uplink := range uplinks {
		rules = append(rules, rule{"the node may be a waypoint", []clause{cameInBy(uplink.Name), accept()}})
	}
	rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), hasExtension(unix.IPPROTO_ROUTING), drop()}})
	rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), hasExtension(unix.IPPROTO_AH), drop()}})
	for _, payload := range []byte{unix.IPPROTO_IPIP, unix.IPPROTO_IPV6, unix.IPPROTO_ETHERNET} {
		rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), protocolIs(payload), drop()}})
	}
	return rules
}

// overlayGuards do what could_be_overlay does in the data plane, for what that never sees as it will leave the node.
func overlayGuards(want request, only ...clause) (rules []rule) {
	guard := func(matches ...clause) {
		for _, uplink := range want.uplinks {
			rules = append(rules, rule{forgedTunnel, slices.Concat(matches, only, []clause{leavesBy(uplink.Name), drop()})})
		}
	}
	if port := want.accepts.VXLANPort; port != 0 {
		guard(protocolIs(unix.IPPROTO_UDP), destinationPortIs(port))
	}
	if want.accepts.IPIP {
		guard(protocolIs(unix.IPPROTO_IPIP))
		guard(protocolIs(unix.IPPROTO_IPV6))
	}
	return rules
}

func natRules(stack dataplane.Stack) []rule {
	var rules []rule
	add := func(why string, parts ...clause) { rules = append(rules, rule{why, parts}) }

	for _, protocol := range []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_SCTP} {
		add("keep translated flows off the ports of direct ones",
			leavesBy(doorName), cameInByDoor(), wasDNATed(), protocolIs(protocol), moveSourcePort(FirstTranslatedPort, lastTranslatedPort))
	}
	add("pods see each other's addresses", leavesBy(doorName), cameInByDoor(), accept())
	for _, block := range stack.Blocks {
		add("local pods see the real client", leavesBy(doorName), destinationIn(block), accept())
	}
	add("a remote pod's replies must come back by this node", leavesBy(doorName), masquerade())

	add("the node talks to itself", leavesBy("lo"), accept())
	for _, addr := range stack.Addresses {
		add("the underlay has no route to this address", sourceIn(netip.PrefixFrom(addr, addr.BitLen())), masquerade())
	}
	if stack.Masquerade {
		for _, except := range stack.MasqueradeExcept {
			add("masquerade.except", cameInByDoor(), destinationIn(except), accept())
		}
		add("pods leave under the node's address", cameInByDoor(), masquerade())
	}
	return rules
}

// lentRules make up for VPP's noting no flows. It would send a reply straight to a pod, past the translation. And only
// by the source port can its NetworkPolicy tell the node from those who hide behind it.
func lentRules(stack dataplane.Stack) (rules []rule) {
	const kubeProxyMasquerades = 0x4000
	for _, protocol := range []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_SCTP} {
		add := func(why string, first, last uint16, matches ...clause) {
			rules = append(rules, rule{why, slices.Concat([]clause{leavesBy(doorName), wasDNATed(), protocolIs(protocol)}, matches, []clause{masqueradeFrom(first, last)})})
		}
		add("VPP must send the replies back here", FirstTranslatedPort, lastTranslatedPort, cameInByDoor())
		for _, block := range stack.Blocks {
			add("the node is itself", firstEphemeralPort, FirstTranslatedPort-1, destinationIn(block), isOwn())
			add("an outsider is not the node", FirstTranslatedPort, lastTranslatedPort, destinationIn(block), hasMark(kubeProxyMasquerades))
		}
	}
	return rules
}
