package tenant

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// Calico-VPP's annotations, which mean the same as ours.
const (
	calicoNetwork  = "extensions.projectcalico.org/network"
	calicoSelector = "extensions.projectcalico.org/selector"
)

// Of returns the Network that a Service's or a NetworkPolicy's annotations put it on, or nothing for the default network.
func Of(annotations map[string]string) string {
	return strings.TrimSpace(cmp.Or(annotations[v1alpha1.AnnotationNetwork], annotations[calicoNetwork]))
}

// SelectorOf returns a Service's selector annotation.
func SelectorOf(annotations map[string]string) string {
	return strings.TrimFunc(cmp.Or(annotations[v1alpha1.AnnotationSelector], annotations[calicoSelector]), IsSeparator)
}

// AddressesOf returns the entries of a Service's addresses annotation.
func AddressesOf(annotations map[string]string) []string {
	return Entries(annotations[v1alpha1.AnnotationAddresses])
}

// Entries cuts up an annotation that is a list of words, bare or as in JSON.
func Entries(annotation string) []string {
	return strings.FieldsFunc(annotation, func(r rune) bool { return IsSeparator(r) || strings.ContainsRune(`[]"`, r) })
}

// IsSeparator holds for what users put between the entries of an annotation.
func IsSeparator(r rune) bool { return r == ',' || r == '\ufeff' || unicode.IsSpace(r) }

// CheckName says why no Network could have a name.
func CheckName(name string) error {
	if len(validation.IsDNS1123Subdomain(name))+len(validation.IsValidLabelValue(name)) > 0 {
		return fmt.Errorf("%.64q is not a Network's name", name)
	}
	return nil
}

// entry is one interface in the annotation's long form. Its names are those of Multus, where that has one.
type entry struct {
	Name         string       `json:"name"`
	Interface    string       `json:"interface"`
	DefaultRoute defaultRoute `json:"default-route"`
	nodeapi.Wishes
}

// defaultRoute is true, or a list of gateways as for Multus. Any gateway will do, so they are not kept.
type defaultRoute bool

func (d *defaultRoute) UnmarshalJSON(text []byte) error {
	if *d = json.Unmarshal(text, new([]string)) == nil && string(text) != "null"; *d || json.Unmarshal(text, (*bool)(d)) == nil {
		return nil
	}
	return fmt.Errorf("default-route: %.64s is neither true nor false", text)
}

// ParseJoins reads the annotation sixlane.dev/networks of a pod that has one interface already.
func ParseJoins(annotation, primary string) ([]nodeapi.Join, error) {
	joins, err := parseJoins(annotation, primary)
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", v1alpha1.AnnotationNetworks, err)
	}
	return joins, nil
}

func parseJoins(annotation, primary string) (joins []nodeapi.Join, err error) {
	entries, err := readEntries(annotation)
	if err != nil {
		return nil, err
	}
	if len(entries) > ipam.MaxSlots {
		return nil, fmt.Errorf("it asks for %d interfaces, and a pod can have %d", len(entries), ipam.MaxSlots)
	}
	taken := map[string]bool{primary: true, "lo": true}
	for i, e := range entries {
		join := nodeapi.Join{Network: strings.TrimSpace(e.Name), Interface: cmp.Or(strings.TrimSpace(e.Interface), fmt.Sprint("net", i+1))}
		if e.DefaultRoute {
			join.Routes = append(join.Routes, cidr.Everything...)
		}
		if err := cmp.Or(CheckName(join.Network), join.Add(e.Wishes), join.Check()); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		if taken[join.Interface] {
			return nil, fmt.Errorf("interface %s is asked for twice, or is one that every pod has", join.Interface)
		}
		taken[join.Interface], joins = true, append(joins, join)
	}
	return joins, nil
}

var (
	spacedAt = regexp.MustCompile(`\s*@\s*`)
	oddSpace = regexp.MustCompile(`[\t\p{Zs}\x{feff}]`)
)

func readEntries(annotation string) (entries []entry, err error) {
	spaced := strings.TrimRightFunc(oddSpace.ReplaceAllString(annotation, " "), IsSeparator)
	switch text := strings.TrimLeftFunc(spaced, IsSeparator); {
	case strings.HasPrefix(text, "{"):
		err = yaml.UnmarshalStrict([]byte("["+text+"\n]"), &entries)
	case strings.IndexAny(text, "[-#") == 0: // JSON is YAML, which allows trailing commas
		err = yaml.UnmarshalStrict([]byte(spaced), &entries)
	default:
		for _, item := range strings.FieldsFunc(spacedAt.ReplaceAllString(text, "@"), IsSeparator) {
			name, iface, named := strings.Cut(item, "@")
			if named && (iface == "" || strings.Contains(iface, "@")) {
				return nil, fmt.Errorf("%.64q is not NETWORK or NETWORK@INTERFACE", item)
			}
			entries = append(entries, entry{Name: name, Interface: iface})
		}
	}
	for errors.Unwrap(err) != nil { // the library's wrapping tells of its own workings
		err = errors.Unwrap(err)
	}
	return entries, err
}
