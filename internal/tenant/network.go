// Package tenant reads tenant Networks and what asks to be on them, and shares out their addresses. It does no I/O.
package tenant

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
)

// Network is what matters of one.
type Network struct {
	Name string
	// Number is 0 until the controller has given it one.
	Number                      dataplane.Network
	CIDRs, Routes, Announceable []netip.Prefix
	// VPN is nil if there is none, or if it cannot be read.
	VPN *VPN
	// OnVPP says that it asks for that data plane.
	OnVPP bool
	// Problem says what cannot be read.
	Problem string

	namespaces labels.Selector
	deleting   bool
	// unready is the controller's word, and empty once pods may join.
	unready string
}

// VPN is a Network's spec.vpn.
type VPN struct {
	Import, Export []bgp.Assigned
	// Distinguisher is nil where each node has its own.
	Distinguisher *bgp.Assigned
	Color         uint32
}

// Read takes an object as the API server has validated it.
func Read(object *v1alpha1.Network) *Network {
	spec := object.Spec
	n := &Network{
		Name: object.Name, Number: dataplane.Network(object.Status.Number), deleting: object.DeletionTimestamp != nil,
		CIDRs: cidr.Parse(spec.CIDRs), Routes: cidr.Parse(spec.Routes), Announceable: cidr.Parse(spec.Announceable),
		OnVPP: spec.DataPlane == v1alpha1.DataPlaneVPP,
	}
	if ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady); ready == nil {
		n.unready = "the controller has not seen it yet"
	} else if ready.Status != metav1.ConditionTrue {
		n.unready = ready.Message
	}

	var selectorErr, vpnErr error
	if n.namespaces, selectorErr = metav1.LabelSelectorAsSelector(cmp.Or(spec.NamespaceSelector, &metav1.LabelSelector{})); selectorErr != nil {
		n.namespaces, selectorErr = labels.Nothing(), fmt.Errorf("namespaceSelector: %w", selectorErr)
	}
	n.VPN, vpnErr = readVPN(spec.VPN)
	if err := cmp.Or(selectorErr, vpnErr, checkCIDRs(n.CIDRs)); err != nil {
		n.Problem = err.Error()
	}
	return n
}

func readVPN(written *v1alpha1.VPN) (*VPN, error) {
	if written == nil {
		return nil, nil
	}
	var problems []error
	parse := func(field string, texts ...v1alpha1.AssignedNumber) (all []bgp.Assigned) {
		for _, text := range texts {
			assigned, err := bgp.ParseAssigned(string(text))
			if all = append(all, assigned); err != nil {
				problems = append(problems, fmt.Errorf("vpn.%s: %w", field, err))
			}
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	vpn := &VPN{Import: parse("importTargets", written.ImportTargets...), Export: parse("exportTargets", written.ExportTargets...), Color: uint32(written.Color)}
	if written.Distinguisher != "" {
		vpn.Distinguisher = &parse("distinguisher", written.Distinguisher)[0]
	}
	if len(problems) > 0 {
		return nil, problems[0]
	}
	return vpn, nil
}

// unroutable are the ranges to which the data plane forwards nothing. It keeps IPv4's routes within the first.
var unroutable = cidr.Parse([]string{"::/8", "fe80::/10", "ff00::/8", "0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3"})

func checkCIDRs(ranges []netip.Prefix) error {
	for _, r := range ranges {
		if i := slices.IndexFunc(unroutable, r.Overlaps); i >= 0 {
			return fmt.Errorf("cidrs: %s overlaps %s, which is not for routed unicast", r, unroutable[i])
		}
	}
	return nil
}

// ErrUnknown is for a name that no Network has.
var ErrUnknown = errors.New("there is no Network")

// Admits says why a namespace may not use the network.
func (n *Network) Admits(namespace string, itsLabels labels.Set) error {
	if !n.namespaces.Matches(itsLabels) {
		return fmt.Errorf("the Network %s does not admit namespace %s: its namespaceSelector is %s", n.Name, namespace, n.namespaces)
	}
	return nil
}

// Open says why the network takes no more pods.
func (n *Network) Open() error {
	switch {
	case n.deleting:
		return fmt.Errorf("the Network %s is being deleted", n.Name)
	case n.unready != "":
		return fmt.Errorf("the Network %s is not ready: %s", n.Name, n.unready)
	}
	return nil
}
