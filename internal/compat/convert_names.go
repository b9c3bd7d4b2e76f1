package compat

import (
	"fmt"
	"strings"
)

// maxStem leaves room in a name for a family and a count.
const maxStem = 230

// name is made of what identifies a list in its own form: its two ends, or a route's NLRI. An edited file thus
// converts to the same objects again, and separate files to separate ones.
func (p path) name() string {
	stem := "to-" + p.endpoint
	if route := p.offers[0].route; route != nil {
		stem = fmt.Sprintf("to-%s-c%d-d%d", route.Endpoint, route.Color, route.Distinguisher)
	}
	if p.headend != "" {
		stem = p.headend + "-" + stem
	}
	stem = strings.ReplaceAll(stem, ":", "-")
	stem = strings.TrimRight(stem[:min(len(stem), maxStem)], "-.")
	if len(p.offers) == 1 && p.offers[0].route == nil {
		return stem + "-" + strings.ToLower(p.offers[0].Family.String())
	}
	return stem
}

// names counts how often each was asked for.
type names map[string]int

// take returns a name that is not taken yet: the one wanted, or that with -2, -3 and so on.
func (n names) take(wanted string) string {
	name := wanted
	for n[name] > 0 {
		n[wanted]++
		name = fmt.Sprintf("%s-%d", wanted, n[wanted])
	}
	n[name] = 1
	return name
}
