package lane

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
)

var (
	errTooManyMatches = fmt.Errorf("the Lanes between one pod and one destination can have %d port ranges together", dataplane.MaxMatches)
	errTooManyLists   = fmt.Errorf("a node's Lanes can overlap in %d different ways", dataplane.MaxMatchLists)
)

// build makes every classifier, from the Lanes that are taken.
func (c *Compiled) build(taken map[*Lane]bool, limit int) (map[dataplane.ClassifierID]dataplane.Classifier, error) {
	all, room := map[dataplane.ClassifierID]dataplane.Classifier{}, limit
	lists := map[uint64]bool{}
	for _, id := range slices.Sorted(maps.Keys(c.roles)) { // so that the same limit is always the one named
		roles := slices.DeleteFunc(slices.Clone(c.roles[id]), func(r role) bool { return !taken[r.lane] })
		peers := c.peersOf(roles)
		if room -= len(peers); room < 0 {
			return nil, fmt.Errorf("its destinations do not fit, and limits.rules is %d", limit)
		}
		classifier, err := classify(roles, peers)
		if err != nil {
			return nil, err
		}
		for _, matches := range classifier.Peers {
			lists[matches.ID] = true
		}
		if all[id] = classifier; len(lists) > dataplane.MaxMatchLists {
			return nil, errTooManyLists
		}
	}
	return all, nil
}

// peersOf returns, for each prefix that some of the roles name, the indices of those.
func (c *Compiled) peersOf(roles []role) map[netip.Prefix][]int {
	peers := map[netip.Prefix][]int{}
	for i, r := range roles {
		add := func(prefix netip.Prefix) {
			if r.families.has(prefix.Addr()) {
				peers[prefix] = append(peers[prefix], i)
			}
		}
		for _, cidr := range r.far().ranges {
			add(cidr)
		}
		if query, selects := r.far().query(); selects {
			for _, member := range c.sets[query] {
				add(netip.PrefixFrom(member.Address, member.Address.BitLen()))
			}
		}
	}
	return peers
}

// classify gives each prefix the roles of those that hold it too, since only the longest will be asked.
func classify(roles []role, peers map[netip.Prefix][]int) (dataplane.Classifier, error) {
	classifier := dataplane.Classifier{Peers: map[netip.Prefix]*dataplane.Matches{}}
	byRoles := map[string]*dataplane.Matches{}
	for prefix, holder := range dataplane.Nested(maps.Keys(peers)) {
		peers[prefix] = append(peers[prefix], peers[holder]...)
		slices.Sort(peers[prefix])
		peers[prefix] = slices.Compact(peers[prefix])

		key := fmt.Sprint(peers[prefix])
		if byRoles[key] == nil {
			byRoles[key] = dataplane.NewMatches(matchesOf(roles, peers[prefix]))
		}
		if classifier.Peers[prefix] = byRoles[key]; len(byRoles[key].List) > dataplane.MaxMatches {
			return dataplane.Classifier{}, errTooManyMatches
		}
	}
	classifier.NotesDSCP = slices.ContainsFunc(roles, func(r role) bool { return r.reply && r.lane.matches[0].DSCP != dataplane.AnyDSCP })
	return classifier, nil
}

// matchesOf stops after a match that every packet meets.
func matchesOf(roles []role, indices []int) (list []dataplane.Match) {
	for _, i := range indices {
		for _, match := range roles[i].lane.matches {
			match.Reply = roles[i].reply
			if list = append(list, match); match.Ports == dataplane.AnyPorts && match.DSCP == dataplane.AnyDSCP {
				return list
			}
		}
	}
	return list
}
