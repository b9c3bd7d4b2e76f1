package injector

import (
	"errors"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/internal/statefile"
)

// stored is the state file's content. Its JSON names, down to a route's, are a format.
type stored struct {
	Entries []entry `json:"entries"`
}

type entry struct {
	Subject
	Offers []offer `json:"offers"`
}

func stateFile(path string) statefile.File[stored] {
	return statefile.File[stored]{Path: path, Version: 1, Compact: true}
}

// entries are in order of subject.
func (t table) entries() []entry {
	entries := make([]entry, 0, len(t))
	for subject, offers := range t {
		entries = append(entries, entry{subject, offers})
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.compare(b.Subject) })
	return entries
}

func readTable(path string) (table, error) {
	content, err := stateFile(path).Read()
	if err != nil {
		return nil, err
	}
	t := make(table, len(content.Entries))
	for i, e := range content.Entries {
		if err := e.check(); err != nil {
			return nil, fmt.Errorf("%s is damaged: entry %d: %w", path, i, err)
		}
		if t[e.Subject] != nil {
			return nil, fmt.Errorf("%s is damaged: it has %s twice", path, e.Subject)
		}
		t[e.Subject] = e.Offers
	}
	return t, nil
}

func (e entry) check() error {
	if len(e.Offers) == 0 {
		return errors.New("it is for no headend")
	}
	for _, offered := range e.Offers {
		if err := offered.To.check(); err != nil {
			return err
		}
		if len(offered.Paths) == 0 {
			return errors.New("it has no route")
		}
		for _, p := range offered.Paths {
			if p.Route == nil || !p.Route.Endpoint.Is6() || e.SRPolicy == "" && p.Route.PolicyKey != e.NLRI {
				return errors.New("a route lacks its NLRI")
			}
		}
	}
	return nil
}
