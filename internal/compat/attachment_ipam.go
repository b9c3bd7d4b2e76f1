package compat

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// ipam has what the common IPAM plugins' configurations say of addresses.
type ipam struct {
	Type string `json:"type"`
	// Range and IPRanges are Whereabouts'.
	Range    string `json:"range"`
	IPRanges []struct {
		Range string `json:"range"`
	} `json:"ipRanges"`
	// Subnet and Ranges are host-local's.
	Subnet string `json:"subnet"`
	Ranges [][]struct {
		Subnet string `json:"subnet"`
	} `json:"ranges"`
	Routes []struct {
		Destination string `json:"dst"`
	} `json:"routes"`
}

// ranges returns them as they are written.
func (i ipam) ranges() []string {
	written := []string{i.Range, i.Subnet}
	for _, each := range i.IPRanges {
		written = append(written, each.Range)
	}
	for _, each := range slices.Concat(i.Ranges...) {
		written = append(written, each.Subnet)
	}
	return slices.DeleteFunc(written, func(text string) bool { return text == "" })
}

// needsCalico is true of a plugin that would find no range without it.
func (i ipam) needsCalico() bool {
	switch i.Type {
	case "", "calico-ipam":
		return true
	case "whereabouts": // Calico-VPP installs a build of its own, which takes the range from the Network
		return len(i.ranges()) == 0
	}
	// Calico's plugin puts the node's range in the place of these words.
	return slices.ContainsFunc(i.ranges(), func(text string) bool { return strings.HasPrefix(strings.ToLower(text), "usepodcidr") })
}

func (a *attaching) convertIPAM(plugin jsonObject) error {
	var stanza ipam
	if err := plugin.read("ipam", &stanza); err != nil {
		return err
	}
	if stanza.needsCalico() {
		return a.dropIPAM(plugin, stanza)
	}
	for _, text := range stanza.ranges() {
		// Whereabouts also takes FIRST-LAST/BITS.
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text[strings.LastIndex(text, "-")+1:]))
		if err != nil {
			return fmt.Errorf("ipam: %s is not a range", quote(text))
		}
		a.attachment.Delegated = append(a.attachment.Delegated, prefix.Masked())
	}
	a.note("an ipam with addresses of its own is kept, so every node needs that plugin", abridge(stanza.Type))
	if stanza.Type == "host-local" {
		a.note("host-local knows only its own node, so pods on several will be offered addresses that are taken")
	}
	return nil
}

// dropIPAM keeps the routes, for which Sixlane's plugin has a key of its own.
func (a *attaching) dropIPAM(plugin jsonObject, stanza ipam) error {
	var written jsonObject
	if err := plugin.read("ipam", &written); err != nil {
		return err
	}
	delete(plugin, "ipam")
	delete(written, "type")
	if dropped := written.keepOnly("routes"); stanza.Type != "" || len(dropped) > 0 {
		a.note("an ipam that has its range from Calico is left out with its settings, since Sixlane gives out the Network's addresses",
			slices.Insert(dropped, 0, abridge(cmp.Or(stanza.Type, "no type")))...)
	}
	var routes []netip.Prefix
	for _, route := range stanza.Routes {
		prefix, err := netip.ParsePrefix(route.Destination)
		if err != nil {
			return fmt.Errorf("ipam.routes: %s is not a range", quote(route.Destination))
		}
		routes = append(routes, prefix.Masked())
	}
	if routes == nil {
		return nil
	}
	return plugin.set("routes", routes)
}
