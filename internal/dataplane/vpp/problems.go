package vpp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sixlane.dev/sixlane/internal/dataplane"
)

// errNoLink follows from another error, which has been told already.
var errNoLink = errors.New("its interface is missing")

// problems are those of one section. One cause can spoil thousands of entries, so only one of them is told, but for
// those that concern a pod.
type problems struct {
	ofPods, others []error
}

func (p *problems) add(err error, section string, key any) {
	var ofPod dataplane.InterfaceError
	switch {
	case err == nil, errors.Is(err, errNoLink):
	case errors.As(err, &ofPod):
		p.ofPods = append(p.ofPods, err)
	default:
		p.others = append(p.others, fmt.Errorf("VPP's %s: %v: %w", section, key, err))
	}
}

// err is the same for the same problems, so that a condition does not flap.
func (p *problems) err() error {
	byText := func(a, b error) int { return strings.Compare(a.Error(), b.Error()) }
	slices.SortFunc(p.ofPods, byText)
	if p.others == nil {
		return errors.Join(p.ofPods...)
	}
	return errors.Join(append(p.ofPods, slices.MinFunc(p.others, byText))...)
}
