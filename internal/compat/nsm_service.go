package compat

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// What a ServiceChain's schema allows.
const (
	maxChainEntries = 64
	maxEntryLabels  = 16
	maxChainCIDRs   = 8
	maxChainRoutes  = 256
)

// NetworkService is Network Service Mesh's, in either form.
type NetworkService struct {
	metav1.ObjectMeta
	Payload v1alpha1.Payload
	// Matches are in the order written, and if there are any, one is a catch-all.
	Matches []Match
}

// Match sends those who ask with some labels to the endpoints that have some others.
type Match struct {
	// Place is its line and field.
	Place string
	// Source is empty in a catch-all. Destination never is.
	Source, Destination labels.Set
	// Local wants an endpoint on the asker's node.
	Local bool
	// Fallthrough lets later matches apply while there is no such endpoint.
	Fallthrough bool
}

func (m Match) isCatchAll() bool { return len(m.Source) == 0 }

func (m Match) appliesTo(asked labels.Set) bool { return hasAll(asked, m.Source) }

func hasAll(set, wanted labels.Set) bool { return wanted.AsSelectorPreValidated().Matches(set) }

// serviceReading is the reading of one NetworkService.
type serviceReading struct{ Document }

func (r *serviceReading) note(subject string) { r.remark(subject, r.NetworkService.Name) }

func readNetworkService(object mapping) Document {
	metadata := readMetadata(object.only("apiVersion", "kind", "metadata", "spec", "status"))
	spec := object.get("spec").required().fields("payload", "matches", "name", "path_ids")
	service := &NetworkService{ObjectMeta: portable(metadata), Payload: spec.get("payload").payload()}
	service.Namespace = metadata.get("namespace").name()
	if len(service.Name) > validation.LabelValueMaxLength {
		metadata.get("name").failf("has %d characters, and a ServiceChain's can have %d", len(service.Name), validation.LabelValueMaxLength)
	}

	r, caught := serviceReading{Document{Line: object.line, NetworkService: service}}, false
	// Each match but the catch-all may become an entry.
	for _, item := range spec.get("matches").list(0, maxChainEntries+1) {
		match := r.readMatch(item)
		if caught && !match.isCatchAll() {
			r.remark("these matches come after the catch-all, which hid them in Network Service Mesh, and count all the same",
				service.Name+" ("+match.Source.String()+")")
		}
		service.Matches, caught = append(service.Matches, match), caught || match.isCatchAll()
	}
	if !caught && len(service.Matches) > 0 {
		spec.get("matches").failf("there is no catch-all, so the chain has no first hop: add a match without a source selector that routes to it")
	}
	return r.Document
}

func (v value) payload() v1alpha1.Payload {
	switch strings.ToUpper(v.word()) {
	case "ETHERNET":
		return v1alpha1.PayloadEthernet
	case "IP", "":
	default:
		v.failf("%s is not IP or ETHERNET", quote(v.word()))
	}
	return v1alpha1.PayloadIP
}

func (r *serviceReading) readMatch(item value) Match {
	fields := item.headed("match", "source_selector", "sourceSelector", "routes", "route", "fallthrough", "metadata")
	source := fields.either("source_selector", "sourceSelector").mapping()
	match := Match{Place: item.place(), Source: labels.Set{}, Fallthrough: fields.get("fallthrough").boolean()}
	for _, key := range source.keys {
		match.Source[key] = source.get(key).literal()
	}
	if len(match.Source) > maxEntryLabels {
		source.failf("has %d labels, and a chain's entry can have %d", len(match.Source), maxEntryLabels)
	}
	if match.Fallthrough {
		r.note("fallthrough is carried over only as preferLocal or bypassable, and any other empty hop drops")
	}
	// The older form has no such field, and always does.
	match.Fallthrough = match.Fallthrough || fields.has("route")
	if fields.get("metadata").given() {
		r.note("a match's metadata is not carried over, since there is no forwarder to choose")
	}

	for i, route := range fields.either("routes", "route").list(1, maxChainEntries) {
		destination, local := readRoute(route)
		if i > 0 && !labels.Equals(destination, match.Destination) {
			route.failf("goes to %s, and the route before it to %s, but a chain cannot branch: give both sets of pods one label, and route to that",
				describe(destination), describe(match.Destination))
		}
		match.Destination, match.Local = destination, match.Local || local
	}
	if match.Local {
		r.note("nodeName has become preferLocal, which takes a replica on another node if there is none on the same")
	}
	return match
}

var ownNode = regexp.MustCompile(`^\{\{-?\s*\.nodeName\s*-?\}\}$`)

// readRoute leaves the weight aside, as Network Service Mesh does.
func readRoute(route value) (destination labels.Set, local bool) {
	fields := route.headed("destination", "destination_selector", "destinationSelector", "weight")
	fields.get("weight").uint32()
	selector := fields.either("destination_selector", "destinationSelector").mapping()
	destination = labels.Set{}
	for _, key := range selector.keys {
		field := selector.get(key)
		if key == "nodeName" && ownNode.MatchString(field.word()) {
			local = true
			continue
		}
		destination[key] = field.literal()
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(destination[key])...); len(faults) > 0 {
			field.failf("%s cannot be a pod's label: %s", quote(key+"="+destination[key]), faults[0])
		}
	}
	if len(destination) == 0 {
		selector.failf("names no label, so the hop would take every pod of the namespace: name one that the endpoints' pods have")
	}
	return destination, local
}

// literal returns a label's value, which must not be a template.
func (v value) literal() string {
	if strings.Contains(v.word(), "{{") {
		v.failf(`the template %s cannot be converted; only a destination's nodeName: "{{.nodeName}}" can`, quote(v.word()))
	}
	return v.required().word()
}

// headed returns an item's fields. The older form puts a heading among them, as a key with no value, and people
// also indent them under it.
func (v value) headed(heading string, known ...string) mapping {
	outer := v.mapping()
	if inner := outer.get(heading); inner.given() {
		outer.only(heading)
		return inner.fields(known...)
	}
	return outer.only(append(known, heading)...)
}

// either returns a field that has two spellings.
func (m mapping) either(key, other string) value {
	if !m.has(other) {
		return m.get(key)
	}
	if m.has(key) {
		m.get(other).failf("is given twice, also as %s", key)
	}
	return m.get(other)
}

// describe returns labels for a message.
func describe(set labels.Set) string { return quote(set.String()) }
