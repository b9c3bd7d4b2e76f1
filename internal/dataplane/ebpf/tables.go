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
	node     plainTable[uint32, bpfNode]
	locals   plainTable[bpfLocalKey, bpfLocal]
	senders  plainTable[uint32, bpfSender]
	domain   plainTable[bpfRouteKey, bool]
	policies table[bpfPolicyKey, dataplane.Policy, bpfPolicy]
	sids     plainTable[bpfAddr, bpfSid]
	routes   plainTable[bpfRouteKey, bpfRoute]

	// The sections that grow with the cluster are encoded only when they change.
	encodedDomain memo.Last[[]netip.Prefix, map[bpfRouteKey]bool]
	keyedPolicies memo.Last[map[dataplane.PolicyKey]dataplane.Policy, map[bpfPolicyKey]dataplane.Policy]
	encodedSIDs   memo.Last[map[netip.Addr]dataplane.SID, map[bpfAddr]bpfSid]
	encodedRoutes memo.Last[map[dataplane.RouteKey]dataplane.Route, map[bpfRouteKey]bpfRoute]
}

func newTables(maps *bpfMaps) *tables {
	return &tables{
		node:     newPlainTable[uint32, bpfNode](bpfMapNode, maps.Node),
		locals:   newPlainTable[bpfLocalKey, bpfLocal](bpfMapLocals, maps.Locals),
		senders:  newPlainTable[uint32, bpfSender](bpfMapSenders, maps.Senders),
		domain:   newPlainTable[bpfRouteKey, bool](bpfMapDomain, maps.Domain),
		policies: table[bpfPolicyKey, dataplane.Policy, bpfPolicy]{name: bpfMapPolicies, kernel: maps.Policies, encode: encodePolicy},
		sids:     newPlainTable[bpfAddr, bpfSid](bpfMapSids, maps.Sids),
		routes:   newPlainTable[bpfRouteKey, bpfRoute](bpfMapRoutes, maps.Routes),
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
	t.node.want(map[uint32]bpfNode{0: encodeNode(state.Node, door)})
	t.locals.want(encodeLocals(state.Attachments, state.Stack.Addresses))
	t.senders.want(encodeSenders(state.Attachments))
	t.domain.want(t.encodedDomain.Call(encodeDomain, state.Domain))
	t.policies.want(t.keyedPolicies.Call(keyPolicies, state.Policies))
	t.sids.want(t.encodedSIDs.Call(encodeSIDs, state.SIDs))
	t.routes.want(t.encodedRoutes.Call(encodeRoutes, state.Routes))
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
