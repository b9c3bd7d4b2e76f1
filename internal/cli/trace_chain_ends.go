package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/trace"
)

// chainPort is a pod's interface on a chain.
type chainPort struct {
	chain.Port
	wiring chain.Wiring
}

func (p chainPort) name() string { return p.wiring.Interface(p.Port) }

func (p chainPort) hop() int { return p.wiring.Spec().Index(p.Hop) }

// portsOf returns a pod's, and not those of an earlier pod of its name. A member that was refused has one too, to be told of.
func portsOf(pod *corev1.Pod, wirings []chain.Wiring) (ports []chainPort) {
	for _, w := range wirings {
		for i := range w.Members {
			m := &w.Members[i]
			if pod == nil || m.Pod != client.ObjectKeyFromObject(pod).String() || m.PodUID != string(pod.UID) {
				continue
			}
			for _, side := range []chain.Side{chain.In, chain.Out} {
				if port := (chain.Port{ChainMember: m, Side: side}); w.Interface(port) != "" && (side == chain.Out || m.Role == v1alpha1.RoleReplica) {
					ports = append(ports, chainPort{port, w})
				}
			}
		}
	}
	return ports
}

func portsWhere(ports []chainPort, holds func(chainPort) bool) []chainPort {
	return slices.DeleteFunc(slices.Clone(ports), func(p chainPort) bool { return !holds(p) })
}

// namedPorts returns those that POD@INTERFACE allows.
func (e end) namedPorts(wirings []chain.Wiring) []chainPort {
	return portsWhere(portsOf(e.pod, wirings), func(p chainPort) bool { return e.podInterface == "" || p.name() == e.podInterface })
}

func (p chainPort) isClients() bool { return p.Role == v1alpha1.RoleClient }

func wholeWirings(list []v1alpha1.ChainWiring) (wirings []chain.Wiring) {
	for i := range list {
		if w := (chain.Wiring{ChainWiringSpec: &list[i].Spec}); w.IsWhole() {
			wirings = append(wirings, w)
		}
	}
	return wirings
}

func (c cluster) wirings(ctx context.Context) ([]chain.Wiring, error) {
	var list v1alpha1.ChainWiringList
	err := c.list(ctx, []client.ObjectList{&list})
	return wholeWirings(list.Items), err
}

// namedChain returns the chain that --chain or an end's @INTERFACE names. It is nil if none does.
func (c cluster) namedChain(ctx context.Context, asked string, source, destination end) (*chain.Wiring, error) {
	if asked == "" && source.podInterface == "" && destination.podInterface == "" {
		return nil, nil
	}
	wirings, err := c.wirings(ctx)
	if asked == "" && apierrors.IsForbidden(err) {
		return nil, nil // the interface may well be a tenant network's
	} else if err != nil {
		return nil, err
	}
	if asked != "" {
		return c.chainCalled(ctx, asked, source, wirings)
	}
	for _, e := range []end{source, destination} {
		if ports := e.namedPorts(wirings); e.podInterface != "" && len(ports) > 0 {
			return &ports[0].wiring, nil
		}
	}
	return nil, nil
}

// chainCalled reads [NAMESPACE/]NAME, as the source's annotation would have it.
func (c cluster) chainCalled(ctx context.Context, name string, source end, wirings []chain.Wiring) (*chain.Wiring, error) {
	parsed, err := parsePodName(name, source.pod.Namespace)
	if err != nil {
		return nil, fmt.Errorf("--chain: %q is not NAME or NAMESPACE/NAME", name)
	}
	key := chain.Key{Namespace: parsed.Namespace, Name: parsed.Name}
	if i := slices.IndexFunc(wirings, func(w chain.Wiring) bool { return w.Key() == key }); i >= 0 {
		return &wirings[i], nil
	}
	var unwired v1alpha1.ServiceChain
	if err := c.api.Get(ctx, parsed, &unwired); isAbsent(err) {
		return nil, chain.Unknown(key)
	} else if err != nil {
		return nil, fmt.Errorf("reading ServiceChain %s: %w", key, err)
	}
	_, reason, message := readiness(unwired.Status.Conditions, unwired.Generation)
	return nil, fmt.Errorf("ServiceChain %s is not in force (%s): %s", key, reason, message)
}

// sendingPort returns the source's interface on a chain: the one that was named, or else its first as a client.
func (e end) sendingPort(w chain.Wiring) (chainPort, error) {
	ports := e.namedPorts([]chain.Wiring{w})
	if e.podInterface == "" {
		ports = portsWhere(ports, chainPort.isClients)
	}
	switch {
	case len(ports) == 0 && e.podInterface != "":
		return chainPort{}, e.noSuchPort(w)
	case len(ports) == 0:
		return chainPort{}, fmt.Errorf("pod %s is not a client of ServiceChain %s; see its annotation %s", e.name, w.Key(), v1alpha1.AnnotationChains)
	case ports[0].Side == chain.In:
		return chainPort{}, fmt.Errorf("%s@%s faces the clients, and a chain is traced towards its last hop", e.name, e.podInterface)
	}
	port := ports[0]
	switch {
	case chain.TroubleOf(port.ChainMember) != "":
		return chainPort{}, fmt.Errorf("ServiceChain %s: %s", w.Key(), chain.TroubleOf(port.ChainMember))
	case !port.SID().IsValid():
		return chainPort{}, fmt.Errorf("pod %s does not have its interface %s on ServiceChain %s yet", e.name, port.name(), w.Key())
	case len(port.Addresses) == 0:
		return chainPort{}, fmt.Errorf("%s@%s has no address on ServiceChain %s, and only IP packets can be traced", e.name, port.name(), w.Key())
	}
	return port, nil
}

func (e end) noSuchPort(w chain.Wiring) error {
	var names []string
	for _, port := range portsOf(e.pod, []chain.Wiring{w}) {
		names = append(names, port.name())
	}
	return fmt.Errorf("pod %s has no interface %s on ServiceChain %s; it has %s", e.name, e.podInterface, w.Key(), cmp.Or(strings.Join(names, ", "), "none"))
}

// sendingBy returns the source with the addresses of one of its interfaces.
func (e end) sendingBy(port chainPort) end {
	e.name, e.addresses, e.proxy = e.name+"@"+port.name(), cidr.ParseAddresses(port.Addresses), port.SID()
	return e
}

// asHop gives a destination that is a pod the addresses of the hop that it serves.
func (e end) asHop(w chain.Wiring) (end, error) {
	if e.pod == nil {
		return e, nil
	}
	ports := e.namedPorts([]chain.Wiring{w})
	if len(ports) == 0 && e.podInterface != "" {
		return end{}, e.noSuchPort(w)
	}
	if ports = portsWhere(ports, func(p chainPort) bool { return !p.isClients() }); len(ports) == 0 {
		return end{}, fmt.Errorf("pod %s serves no hop of ServiceChain %s", e.name, w.Key())
	}
	e.name, e.addresses = "hop "+string(ports[0].Hop), cidr.ParseAddresses(w.Hops[ports[0].hop()].Addresses)
	if len(e.addresses) == 0 {
		return end{}, fmt.Errorf("%s of ServiceChain %s has no address; trace to one that lies behind it", e.name, w.Key())
	}
	return e, nil
}

// routedPort returns the interface by which a client's routes send to an address, as far as its chains decide that.
// It is nil if none of them has a route, or if the user may not look.
func (c cluster) routedPort(ctx context.Context, pod *corev1.Pod, to netip.Addr) (*chainPort, error) {
	if cmp.Or(pod.Annotations[v1alpha1.AnnotationChains], pod.Annotations[v1alpha1.AnnotationNSM], pod.Annotations[v1alpha1.AnnotationNSMLegacy]) == "" {
		return nil, nil
	}
	wirings, err := c.wirings(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	bits := func(p chainPort) int { return trace.ChainRoute(p.wiring.Chain, to).Bits() }
	ports := portsWhere(portsOf(pod, wirings), func(p chainPort) bool {
		hasFamily := slices.ContainsFunc(cidr.ParseAddresses(p.Addresses), func(own netip.Addr) bool { return own.Is4() == to.Is4() })
		return p.isClients() && p.SID().IsValid() && hasFamily && bits(p) >= 0
	})
	if len(ports) == 0 {
		return nil, nil
	}
	requests, _ := chain.ParseRequests(pod.Annotations, pod.Namespace, true) // it only breaks ties
	place := func(p chainPort) int {
		return slices.IndexFunc(requests, func(r chain.Request) bool { return r.Interface == p.Interface })
	}
	best := slices.MinFunc(ports, func(a, b chainPort) int { return cmp.Or(bits(b)-bits(a), place(a)-place(b)) })
	return &best, nil
}
