package compat

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// checkAttachments remarks on those that would not work with the input's Networks.
func (in input) checkAttachments(remarks *notes) {
	for _, attachment := range inOrder(in.attachments) {
		network := in.networks[attachment.Network]
		if network == nil {
			remarks.add("these definitions' Networks are not in the input, and must exist before pods join",
				fmt.Sprintf("%s (%s)", attachment.key(), attachment.Network))
			continue
		}
		for _, delegated := range attachment.Delegated {
			if !holds(network.Spec.CIDRs, delegated) {
				remarks.add("addresses from these ipam ranges are refused until you add them to the Network's cidrs",
					fmt.Sprintf("%s (%s, Network %s)", attachment.key(), delegated, network.Name))
			}
		}
	}
}

func holds(cidrs []v1alpha1.CIDR, inner netip.Prefix) bool {
	return slices.ContainsFunc(cidrs, func(cidr v1alpha1.CIDR) bool {
		outer := netip.MustParsePrefix(string(cidr))
		return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
	})
}

// inOrder returns objects in the order of their names.
func inOrder[Object any](byName map[string]*Object) []Object {
	var objects []Object
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		objects = append(objects, *byName[name])
	}
	return objects
}
