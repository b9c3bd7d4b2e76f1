package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// How much of what can run to thousands is shown without --all.
const (
	shownRows     = 40
	shownPolicies = 20
	shownCauses   = 20
	shownChains   = 10
	shownReplicas = 10
)

// viewFlags choose what is shown. They never change the verdict.
type viewFlags struct {
	all  bool
	node string
}

func (v *viewFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVar(&v.all, "all", false, "Show every SR policy, BGP session, replica and warning, however many there are")
	flags.StringVar(&v.node, "node", "", "Show this node alone")
}

// statusView is a status as the flags ask for it. Its JSON is the status's, which is never shortened.
type statusView struct {
	status
	all bool
	// verdict is that of the whole cluster.
	verdict string
}

func (v viewFlags) of(s status) (statusView, error) {
	view := statusView{status: s, all: v.all, verdict: s.verdict()}
	if v.node == "" || len(s.Nodes) == 0 {
		return view, nil
	}
	i := slices.IndexFunc(s.Nodes, func(n nodeStatus) bool { return n.Name == v.node })
	if i < 0 {
		return statusView{}, fmt.Errorf("--node: there is no Linux node %q", v.node)
	}
	view.Nodes = s.Nodes[i : i+1]
	view.Warnings = slices.DeleteFunc(slices.Clone(s.Warnings), func(warning problem) bool {
		node, ofNode := strings.CutPrefix(warning.Object, "node/")
		return ofNode && node != v.node
	})
	return view, nil
}

// room returns how many of so many items are shown.
func (v statusView) room(items, limit int) int { return room(items, limit, v.all) }

func room(items, limit int, all bool) int {
	if all {
		return items
	}
	return min(items, limit)
}

// boundedTable adds a table of the first rows, and says how many it has left out.
func (p *page) boundedTable(header []string, rows [][]string, all bool) {
	shown := room(len(rows), shownRows, all)
	p.table(header, rows[:shown])
	if shown < len(rows) {
		p.row(fmt.Sprintf("... and %d more; --all shows them.", len(rows)-shown))
	}
}

// troubleFirst keeps the order otherwise.
func troubleFirst[T any](items []T, isFine func(T) bool) []T {
	var troubled, fine []T
	for _, item := range items {
		if isFine(item) {
			fine = append(fine, item)
		} else {
			troubled = append(troubled, item)
		}
	}
	return append(troubled, fine...)
}
