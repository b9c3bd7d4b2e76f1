package compat

import (
	"fmt"
	"strings"
)

// maxCases is how many cases a note names.
const maxCases = 6

// notes has one for each subject, in the order in which they arose.
type notes struct {
	subjects []string
	cases    map[string][]string
}

func (n *notes) add(subject, instance string) {
	if n.cases == nil {
		n.cases = map[string][]string{}
	}
	if n.cases[subject] == nil {
		n.subjects = append(n.subjects, subject)
	}
	n.cases[subject] = append(n.cases[subject], instance)
}

func (n *notes) lines() []string {
	var lines []string
	for _, subject := range n.subjects {
		cases := n.cases[subject]
		line := subject + ": " + strings.Join(cases[:min(len(cases), maxCases)], ", ")
		if len(cases) > maxCases {
			line += fmt.Sprintf(" and %d more", len(cases)-maxCases)
		}
		lines = append(lines, line)
	}
	return lines
}
