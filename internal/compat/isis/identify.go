package isis

import (
	"errors"
	"maps"
	"math"
	"slices"
)

// FRR heads an LSP with its router's hostname, but lists neighbours by system ID. The output of `show isis hostname`
// ties the two together. Without it, the order does: LSPs are sorted by system ID, so the n-th router has the n-th
// of the IDs that are listed. The adjacencies then prove the match, by being listed from both ends.

const hostnameAdvice = "put the output of `show isis hostname` in the same file"

func identify(systems []*system, table map[string][]string, note Note) error {
	listed := map[string]bool{}
	for _, s := range systems {
		for _, a := range s.allAdjacencies() {
			listed[a.to.systemID] = true
		}
	}
	var unknown []*system
	for _, s := range systems {
		switch ids := slices.Compact(slices.Sorted(slices.Values(table[s.String()]))); {
		case systemIDForm.MatchString(s.origin):
			s.id = s.origin
		case len(ids) == 1:
			s.id = ids[0]
		case len(s.adjacencies) > 0:
			unknown = append(unknown, s)
		}
		delete(listed, s.id)
	}
	if len(unknown) == 0 {
		return nil
	}

	ids := slices.Sorted(maps.Keys(listed))
	var best []string
	least, rivals := math.MaxInt, 0
	for _, match := range matches(ids, len(unknown)) {
		assign(unknown, match)
		if n := oneWay(systems); n < least {
			best, least, rivals = match, n, 0
		} else if n == least {
			rivals++
		}
	}
	assign(unknown, best)
	// One thing may be amiss, as it is soon after a failure. Several could hide a wrong match.
	over := max(len(ids)-len(unknown), len(unknown)-len(ids))
	if best == nil || rivals > 0 || least+over > 1 {
		return errors.New("the database does not show which system ID each hostname has: copy all of it, or " + hostnameAdvice)
	}
	if least+over > 0 || slices.ContainsFunc(systems, func(s *system) bool { return s.id == "" }) {
		note("system IDs are inferred from the order of the LSPs, and not every adjacency bears that out", "to be sure, "+hostnameAdvice)
	}
	return nil
}

// matches returns the ways to give sorted IDs to n routers in order. One may be over: the ID of a router whose LSP
// is gone, or a router that has failed and that no other lists any more.
func matches(ids []string, n int) (all [][]string) {
	switch len(ids) - n {
	case 0:
		return [][]string{ids}
	case 1:
		for i := range ids {
			all = append(all, slices.Concat(ids[:i], ids[i+1:]))
		}
	case -1:
		for i := range n {
			all = append(all, slices.Concat(ids[:i], []string{""}, ids[i:]))
		}
	}
	return all
}

func assign(systems []*system, ids []string) {
	for i, id := range ids {
		systems[i].id = id
	}
}

// oneWay counts the adjacencies between identified routers that only one end lists, or that lead to their own router.
func oneWay(systems []*system) (n int) {
	lists, identified := map[[2]vertex]bool{}, map[string]bool{}
	for _, s := range systems {
		if s.id == "" {
			continue
		}
		identified[s.id] = true
		for _, a := range s.adjacencies {
			lists[[2]vertex{{s.id, 0}, a.to}] = true
		}
		for pseudonode, members := range s.lans {
			for _, a := range members {
				lists[[2]vertex{{s.id, pseudonode}, a.to}] = true
			}
		}
	}
	for pair := range lists {
		if identified[pair[1].systemID] && (pair[0] == pair[1] || !lists[[2]vertex{pair[1], pair[0]}]) {
			n++
		}
	}
	return n
}

func (s *system) allAdjacencies() []*adjacency {
	return slices.Concat(append(slices.Collect(maps.Values(s.lans)), s.adjacencies)...)
}
