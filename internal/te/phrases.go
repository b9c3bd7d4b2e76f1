package te

import (
	"fmt"
	"strings"
)

// clause returns, after a lead, what a path must avoid and include. With neither it is empty.
func (c constraints) clause(lead string) string {
	var verbs []string
	if len(c.avoid) > 0 {
		verbs = append(verbs, "avoids "+spell(c.avoid))
	}
	if len(c.include) > 0 {
		verbs = append(verbs, "includes "+spell(c.include))
	}
	if verbs == nil {
		return ""
	}
	return lead + strings.Join(verbs, " and ")
}

// failures returns the start of a sentence, which is empty if no link has failed.
func (c constraints) failures() string {
	switch len(c.failed) {
	case 0:
		return ""
	case 1:
		return "while link " + spell(c.failed) + " is down, "
	}
	return "while links " + spell(c.failed) + " are down, "
}

func (c constraints) deadline() string {
	if c.maxLatency == unbounded {
		return ""
	}
	return " within " + c.maxLatency.String()
}

// namesShown keeps a message readable.
const namesShown = 8

// spell lists names as a sentence would.
func spell(mentions []mention) string {
	var names []string
	for _, m := range mentions[:min(len(mentions), namesShown)] {
		names = append(names, m.name)
	}
	if more := len(mentions) - namesShown; more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
