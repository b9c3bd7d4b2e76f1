package ebpf

import (
	"errors"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/memo"
)

// tables are the maps that a State fills.
type tables struct {
	node     table[uint32, bpfNode]
	locals   table[bpfLocalKey, bpfLocal]
	senders  table[uint32, bpfSender]
	domain   table[bpfRouteKey, bool]
	policies table[bpfPolicyKey, bpfPolicy]
	sids     table[bpfAddr, bpfSid]
	routes   table[bpfRouteKey, bpfRoute]

	// The sections that grow with the cluster are encoded only when they change.
	encodedDomain   memo.Last[[]netip.Prefix, map[bpfRouteKey]bool]
	encodedPolicies memo.Last[map[dataplane.PolicyKey]dataplane.Policy, map[bpfPolicyKey]bpfPolicy]
	encodedRoutes   memo.Last[map[dataplane.RouteKey]dataplane.Route, map[bpfRouteKey]bpfRoute]
}

func newTables(maps *bpfMaps) *tables {
	return &tables{
		node:     table[uint32, bpfNode]{name: bpfMapNode, kernel: maps.Node},
		locals:   table[bpfLocalKey, bpfLocal]{name: bpfMapLocals, kernel: maps.Locals},
		senders:  table[uint32, bpfSender]{name: bpfMapSenders, kernel: maps.Senders},
		domain:   table[bpfRouteKey, bool]{name: bpfMapDomain, kernel: maps.Domain},
		policies: table[bpfPolicyKey, bpfPolicy]{name: bpfMapPolicies, kernel: maps.Policies},
		sids:     table[bpfAddr, bpfSid]{name: bpfMapSids, kernel: maps.Sids},
		routes:   table[bpfRouteKey, bpfRoute]{name: bpfMapRoutes, kernel: maps.Routes},
	}
}

type syncer interface {
	readBack() (drifted int64, err error)
	write() error
	prune() error
}

// inOrder lists each table before those that lead packets to it.
func (t *tables) inOrder() []syncer {
	return []syncer{&t.node, &t.locals, &t.senders, &t.domain, &t.policies, &t.sids, &t.routes}
}

func (t *tables) want(state dataplane.State, door host.Door) {
	t.node.wanted = map[uint32]bpfNode{0: encodeNode(state.Node, door)}
	t.locals.wanted = encodeLocals(state.Attachments, state.Stack.Addresses)
	t.senders.wanted = encodeSenders(state.Attachments)
	t.domain.wanted = t.encodedDomain.Call(encodeDomain, state.Domain)
	t.policies.wanted = t.encodedPolicies.Call(encodePolicies, state.Policies)
	t.sids.wanted = encodeSIDs(state.SIDs)
	t.routes.wanted = t.encodedRoutes.Call(encodeRoutes, state.Routes)
}

func (t *tables) readBack() (total int64, err error) {
	for _, table := range t.inOrder() {
		drifted, tableErr := table.readBack()
		total, err = total+drifted, errors.Join(err, tableErr)
	}
	return total, err
}

func (t *tables) write() (err error) {
	for _, table := range t.inOrder() {
		err = errors.Join(err, table.write())
	}
	return err
}

func (t *tables) prune() (err error) {
	for _, table := range slices.Backward(t.inOrder()) {
		err = errors.Join(err, table.prune())
	}
	return err
}
