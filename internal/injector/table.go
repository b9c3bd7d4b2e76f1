package injector

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// table is all that the injector was given. A subject's offers differ in their paths, share no headend, and are all
// for peers or all for router IDs. Offers are shared between tables, and never changed in place.
type table map[Subject][]offer

// offer is what some headends are told of one subject.
type offer struct {
	To    audience `json:"to"`
	Paths []path   `json:"paths"`
}

// path is a route, but for what depends on its company: see routesFor.
type path struct {
	Route *bgp.Policy `json:"route"`
	// Discriminator is that of an SRPolicy's path.
	Discriminator uint32 `json:"discriminator,omitempty"`
}

// draft is a table in the course of a change.
type draft struct {
	table
	peers roster
	// scope is the headends that the change is for. All others keep what they have.
	scope audience
	edits []Edit
	// touched has each subject's last edit.
	touched  map[Subject]Edit
	warnings []string
}

// apply leaves t as it is.
func (t table) apply(change Change, peers roster) (*draft, error) {
	scope, err := peers.audience(change.Headends)
	if err != nil {
		return nil, err
	}
	d := &draft{table: make(table, len(t)+len(change.Edits)), peers: peers, scope: scope, edits: change.Edits, touched: map[Subject]Edit{}}
	maps.Copy(d.table, t)
	if change.WithdrawAll {
		for subject := range t {
			if d.remove(subject) {
				d.touched[subject] = Edit{Withdraw: &subject}
			}
		}
	}
	for _, edit := range change.Edits {
		if err := d.edit(edit); err != nil {
			return nil, errors.New(edit.locate(err.Error()))
		}
	}
	return d, nil
}

func (d *draft) edit(edit Edit) error {
	if edit.Subject() == nil {
		return errors.New("the edit is empty")
	}
	subject := *edit.Subject()
	offered, err := d.offer(edit)
	if err != nil {
		return err
	}
	if err := d.checkAddressing(subject); err != nil {
		return err
	}
	found := d.remove(subject)
	if edit.Withdraw == nil {
		d.add(subject, offered)
	}
	if earlier, again := d.touched[subject]; again && earlier.Withdraw == nil {
		d.warn(edit, "overrides %s: both are %s", earlier.Place, subject)
	} else if edit.Withdraw != nil && !found {
		d.warn(edit, "nothing to withdraw: %s", d.whyAbsent(subject))
	}
	d.touched[subject] = edit
	return nil
}

func (d *draft) offer(edit Edit) (offer, error) {
	switch {
	case edit.Withdraw != nil:
		return offer{}, nil
	case edit.SRPolicy != nil:
		return translate(edit.SRPolicy, d.scope, d.peers)
	case d.scope.RouterIDs:
		return offer{}, fmt.Errorf("%s is no peer, and a route target would turn this whole tunnel into waypoints: "+
			"address a peer, or make an SRPolicy with `sixlane convert`", d.scope.Names[0])
	}
	return offer{d.scope, []path{{Route: edit.Route}}}, nil
}

// checkAddressing refuses what could leave one headend with two versions of a subject, one under each of its names.
func (d *draft) checkAddressing(subject Subject) error {
	offers := d.table[subject]
	if d.scope.isEveryone() || len(offers) == 0 || offers[0].To.RouterIDs == d.scope.RouterIDs {
		return nil
	}
	addressed := "peers"
	if offers[0].To.RouterIDs {
		addressed = "router IDs"
	}
	return fmt.Errorf("%s was injected for %s: give --headend the same way, or first withdraw it from all", subject, addressed)
}

// remove takes a subject from the headends in scope, and says whether any had it.
func (d *draft) remove(subject Subject) (found bool) {
	var kept []offer
	for _, offered := range d.table[subject] {
		if offered.To.overlaps(d.scope) {
			found, offered.To = true, offered.To.minus(d.scope)
		}
		if !offered.To.isEmpty() {
			kept = append(kept, offered)
		}
	}
	if d.table[subject] = kept; len(kept) == 0 {
		delete(d.table, subject)
	}
	return found
}

// add follows remove, which leaves the subject's slice to this table alone.
func (d *draft) add(subject Subject, offered offer) {
	offers := d.table[subject]
	if i := slices.IndexFunc(offers, func(o offer) bool { return reflect.DeepEqual(o.Paths, offered.Paths) }); i >= 0 {
		offers[i].To = offers[i].To.union(offered.To)
	} else {
		d.table[subject] = append(offers, offered)
	}
}

func (d *draft) whyAbsent(subject Subject) string {
	if len(d.table[subject]) > 0 {
		return fmt.Sprintf("%s was injected only for other headends", subject)
	}
	if subject.SRPolicy == "" {
		return fmt.Sprintf("no SRv6-PI file gave %s", subject)
	}
	return fmt.Sprintf("%s is not injected", subject)
}

func (d *draft) warn(edit Edit, format string, arguments ...any) {
	d.warnings = append(d.warnings, edit.locate(fmt.Sprintf(format, arguments...)))
}
