package vpp

import (
	"errors"
	"fmt"
	"reflect"
)

// section is one kind of thing that VPP holds.
type section[K comparable, V any] struct {
	name   string
	wanted func(*layout) map[K]V
	// read fills in what VPP really holds.
	read func(held map[K]V) error
	put  func(K, V) error
	// remove is nil for a setting that goes with its link, and does no harm until then.
	remove func(K, V) error
	// replace, if nil, is put. It needs no more than that if VPP overwrites.
	replace func(key K, old, next V) error
	// same, if nil, is deep equality.
	same func(a, b V) bool
	// volatile says that VPP itself changes these, so that to set them again is no repair.
	volatile bool

	held map[K]V
}

// syncer is a section of any kind.
type syncer interface {
	// readBack returns how many entries are not as they were written.
	readBack() (int64, error)
	write(*layout) error
	// prune returns whether it removed anything.
	prune(*layout) (bool, error)
}

func (s *section[K, V]) isSame(a, b V) bool {
	if s.same != nil {
		return s.same(a, b)
	}
	return reflect.DeepEqual(a, b)
}

func (s *section[K, V]) readBack() (drift int64, err error) {
	written := s.held
	s.held = make(map[K]V, len(written))
	if err := s.read(s.held); err != nil {
		return 0, fmt.Errorf("reading VPP's %s: %w", s.name, err)
	}
	if s.volatile {
		return 0, nil
	}
	for key, value := range written {
		if held, has := s.held[key]; !has || !s.isSame(held, value) {
			drift++
		}
	}
	for key := range s.held {
		if _, has := written[key]; !has && s.remove != nil {
			drift++
		}
	}
	return drift, nil
}

func (s *section[K, V]) write(l *layout) error {
	var problems problems
	for key, want := range s.wanted(l) {
		var err error
		switch old, has := s.held[key]; {
		case has && s.isSame(old, want):
			continue
		case has && s.replace != nil:
			err = s.replace(key, old, want)
		default:
			err = s.put(key, want)
		}
		if err == nil {
			s.held[key] = want
		} else if old, has := s.held[key]; has && s.remove != nil && errors.Is(err, errNoLink) && s.remove(key, old) == nil {
			delete(s.held, key) // it may name a link that is about to go, and whose index another will get
		}
		problems.add(err, s.name, key)
	}
	return problems.err()
}

func (s *section[K, V]) prune(l *layout) (pruned bool, err error) {
	var problems problems
	wanted := s.wanted(l)
	for key, old := range s.held {
		if _, stays := wanted[key]; stays {
			continue
		}
		var err error
		if s.remove != nil {
			err = s.remove(key, old)
		}
		if err == nil {
			pruned = true
			delete(s.held, key)
		}
		problems.add(err, s.name, key)
	}
	return pruned, problems.err()
}

// replacing is for what VPP does not overwrite.
func (s *section[K, V]) replacing() *section[K, V] {
	return s.replacingIf(func(_, _ V) bool { return true })
}

// replacingIf is for what it overwrites only at times.
func (s *section[K, V]) replacingIf(mustGoFirst func(old, next V) bool) *section[K, V] {
	s.replace = func(key K, old, next V) error {
		if mustGoFirst(old, next) {
			if err := s.remove(key, old); err != nil {
				return err
			}
			delete(s.held, key)
		}
		return s.put(key, next)
	}
	return s
}

// switches is a section whose entries are either there or not.
func switches[K comparable](name string, wanted func(*layout) map[K]struct{}, read func(found func(K)) error, set func(K, bool) error) *section[K, struct{}] {
	return &section[K, struct{}]{
		name: name, wanted: wanted,
		read:   func(held map[K]struct{}) error { return read(func(key K) { held[key] = struct{}{} }) },
		put:    func(key K, _ struct{}) error { return set(key, true) },
		remove: func(key K, _ struct{}) error { return set(key, false) },
	}
}
