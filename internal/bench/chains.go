package bench

import (
	"fmt"
	"os"
	"os/exec"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/lab/capture"
)

const (
	variantChain     = "chain"
	variantChainVeth = variantChain + bareTwin

	variantSpread         = "chain-3-nodes"
	variantSpreadRoutable = "chain-3-nodes-routable"
	variantSpreadRouted   = "chain-3-nodes-routed"
	variantSpreadEthernet = "chain-3-nodes-ethernet"

	// bareTwin follows a variant's name in that of the same pods joined by veths.
	bareTwin = "-veth"

	// A client has only linkOut, and the last hop only linkIn.
	linkIn, linkOut = "in", "out"
)

// lineup is the pods of a chain, and of its baseline: a client, some functions, and a gateway that is the server.
type lineup struct {
	// hops counts the gateway too.
	hops int
	// spread gives each pod a node of its own.
	spread bool
	// ethernet makes the functions bridges, where they are otherwise routing firewalls.
	ethernet bool
}

func chainVariants() []variant {
	spread, plain := &lineup{hops: 2, spread: true}, []string{variantSpreadRouted}
	all := append(withBareTwin(variantChain, lineup{hops: 2}, false),
		variant{name: variantSpreadRouted, install: installDetour, tunnel: capture.NoTunnel, lineup: spread},
		variant{name: variantSpread, install: withChain(installSixlane), tunnel: capture.WithSRH, lineup: spread, baselines: plain, onRequest: true},
		variant{name: variantSpreadRoutable, install: withChain(installRoutableSixlane), tunnel: capture.WithSRH, lineup: spread, baselines: plain},
		variant{
			name: variantSpreadEthernet, install: withChain(installRoutableSixlane), tunnel: capture.WithSRH,
			lineup: &lineup{hops: 2, spread: true, ethernet: true}, baselines: plain, onRequest: true,
		},
	)
	all = append(all, withBareTwin("chain-ethernet", lineup{hops: 2, ethernet: true}, true)...)
	for _, hops := range []int{1, 3, 4, 5} { // variantChain has 2
		all = append(all, withBareTwin(fmt.Sprintf("chain-%d-hop", hops), lineup{hops: hops}, true)...)
	}
	return all
}

func withBareTwin(name string, l lineup, onRequest bool) []variant {
	return []variant{
		{name: name + bareTwin, install: installBareVeths, lineup: &l, onRequest: onRequest},
		{name: name, install: withChain(installSixlane), lineup: &l, onRequest: onRequest, baselines: []string{name + bareTwin}},
	}
}

func (l *lineup) nodes() int {
	if l.spread {
		return 1 + l.hops
	}
	return 1
}

func (l *lineup) payload() v1alpha1.Payload {
	if l.ethernet {
		return v1alpha1.PayloadEthernet
	}
	return v1alpha1.PayloadIP
}

func (l *lineup) mtu(podMTU int) int {
	return chain.Spec{ServiceChainSpec: &v1alpha1.ServiceChainSpec{Payload: l.payload()}}.MTU(podMTU)
}

// station is one pod of a lineup.
type station struct {
	*pod
	name string
	node *node
}

// createStations uses the nodes' own pods, as far as they go.
func (r *rig) createStations() error {
	for i := range 1 + r.variant.lineup.hops {
		s := station{pod: &pod{}, name: fmt.Sprint("hop", i), node: r.nodes[0]}
		if i < len(r.nodes) {
			s = station{&r.nodes[i].pod, r.nodes[i].name, r.nodes[i]}
		} else if err := r.createNamespace(&s.namespace); err != nil {
			return err
		}
		s.link = linkIn
		r.stations = append(r.stations, s)
	}
	r.stations[0].link = linkOut
	return nil
}

// functions are the stations that pass the traffic on.
func (r *rig) functions() []station { return r.stations[1 : len(r.stations)-1] }

// firewalls are the functions. With only one hop, the gateway guards itself.
func (r *rig) firewalls() (stations []station, hook string) {
	switch l := r.variant.lineup; {
	case l.ethernet:
		return nil, ""
	case l.hops == 1:
		return r.stations[1:], "input"
	}
	return r.functions(), "forward"
}

// equipFunctions is the same for a chain and for its baseline.
func (r *rig) equipFunctions() error {
	firewalls, hook := r.firewalls()
	for _, s := range firewalls {
		if err := s.do(loadFirewall(hook)); err != nil {
			return err
		}
	}
	if _, missing := os.Stat(bridgeNetfilter); missing == nil && r.variant.lineup.ethernet {
		// The module is there for kernel-vxlan. Its work would bring the ratio nearer to 1.
		return r.functions()[0].do(sysctl("bridge/bridge-nf-call-iptables", "0"))
	}
	return nil
}

const firewallRules = `add table inet firewall
add chain inet firewall through { type filter hook %s priority 0; policy drop; }
add rule inet firewall through ct state established,related accept
add rule inet firewall through ct state invalid drop
add rule inet firewall through iifname "in" tcp dport 23 drop
add rule inet firewall through iifname "in" ct state new accept`

func loadFirewall(hook string) func() error {
	return func() error {
		if output, err := exec.Command("nft", fmt.Sprintf(firewallRules, hook)).CombinedOutput(); err != nil {
			return fmt.Errorf("loading the firewall's rules: %w: %s", err, output)
		}
		return nil
	}
}
