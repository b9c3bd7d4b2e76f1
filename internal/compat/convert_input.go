package compat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
)

// input is what is in force once every document has been applied or injected.
type input struct {
	entries    []nodeEntry
	routes     map[bgp.PolicyKey]offer
	srPolicies map[string]*v1alpha1.SRPolicy
	// injected has the replaced and withdrawn routes too, for what they say about their SIDs.
	injected []offer
	database placedDatabase

	networks map[string]*v1alpha1.Network
	// attachments is by namespace and name.
	attachments map[string]*Attachment

	// services is by namespace and name, and workloads by kind too.
	services  map[string]placedService
	workloads map[string]*Workload
}

type placedConfigMap struct {
	*ConfigMap
	file, place string
}

// nodeEntry is one of a ConfigMap's nodes.
type nodeEntry struct {
	node string
	placedConfigMap
}

func gather(files []File, remarks *notes) input {
	in := input{
		routes: map[bgp.PolicyKey]offer{}, srPolicies: map[string]*v1alpha1.SRPolicy{},
		networks: map[string]*v1alpha1.Network{}, attachments: map[string]*Attachment{},
		services: map[string]placedService{}, workloads: map[string]*Workload{},
	}
	configMaps := map[string]placedConfigMap{}
	for _, file := range files {
		for _, document := range file.Documents {
			place := fmt.Sprintf("%s: line %d", file.Name, document.Line)
			for _, remark := range document.Remarks {
				remarks.add(remark.Subject, remark.Instance)
			}
			switch {
			case document.Injection != nil:
				in.inject(*document.Injection, place, remarks)
			case document.SRPolicy != nil:
				replace(in.srPolicies, document.SRPolicy.Name, document.SRPolicy, remarks)
			case document.ISIS != nil:
				if in.database.Database != nil {
					remarks.add("a cluster has one Topology, so IS-IS databases are left out where another follows", in.database.file)
				}
				in.database = placedDatabase{document.ISIS, file.Name}
			case document.Network != nil:
				replace(in.networks, document.Network.Name, document.Network, remarks)
			case document.Attachment != nil:
				replace(in.attachments, document.Attachment.key(), document.Attachment, remarks)
			case document.NetworkService != nil:
				service := document.NetworkService
				replace(in.services, qualified(service.Namespace, service.Name), placedService{service, file.Name, place}, remarks)
			case document.Workload != nil:
				replace(in.workloads, document.Workload.Name, document.Workload, remarks)
			case document.ConfigMap == nil: // it has only its remarks
			case isOurConfigMap(document.ConfigMap.Name):
				replace(configMaps, document.ConfigMap.Name, placedConfigMap{document.ConfigMap, file.Name, place}, remarks)
			default:
				remarks.add("ConfigMaps with other names are left out", document.ConfigMap.Name)
			}
		}
	}
	in.entries = entriesInForce(configMaps, remarks)
	return in
}

func replace[Object any](objects map[string]Object, name string, object Object, remarks *notes) {
	if _, repeated := objects[name]; repeated {
		remarks.add("of objects with the same name, only the last counts", name)
	}
	objects[name] = object
}

func (in *input) inject(injection Injection, place string, remarks *notes) {
	route := injection.Route
	if injection.Withdraw {
		remarks.add("withdrawals only cancel routes earlier in the input, and delete no SRPolicy", place)
		delete(in.routes, route.PolicyKey)
		return
	}
	if earlier, repeated := in.routes[route.PolicyKey]; repeated {
		remarks.add("routes are left out where a later one has the same nlri", earlier.place)
	}
	segments := route.Lists[0].Segments
	o := offer{
		Tunnel: Tunnel{Egress: route.Endpoint.String(), Family: segments[len(segments)-1].Behavior.Delivers(), BindingSID: route.BindingSID},
		place:  fmt.Sprintf("%s: segmentlist.segments[%d]", place, len(segments)-1),
		route:  &route.PolicyKey,
	}
	for _, segment := range segments {
		o.Segments = append(o.Segments, segment.SID)
	}
	in.routes[route.PolicyKey], in.injected = o, append(in.injected, o)
}

// entriesInForce returns one entry for each node, in order of name.
func entriesInForce(configMaps map[string]placedConfigMap, remarks *notes) []nodeEntry {
	var entries []nodeEntry
	for _, name := range slices.Sorted(maps.Keys(configMaps)) {
		for _, node := range slices.Sorted(maps.Keys(configMaps[name].Nodes)) {
			if _, hasOwn := configMaps[NodeConfigMap(node)]; hasOwn && name == SharedConfigMap {
				remarks.add("entries of "+SharedConfigMap+" are left out where the node has a ConfigMap of its own", node)
				continue
			}
			entries = append(entries, nodeEntry{node, configMaps[name]})
		}
	}
	slices.SortFunc(entries, func(a, b nodeEntry) int { return cmp.Compare(a.node, b.node) })
	return entries
}

// offers returns every list. Of any two that compete, the winner comes first.
func (in input) offers(headends []string) []offer {
	var offers []offer
	for _, e := range in.entries {
		for i, tunnel := range e.Nodes[e.node].Tunnels {
			offers = append(offers, offer{Tunnel: tunnel, place: e.file + ": " + e.Places[e.node][i], headend: e.node})
		}
	}

	routes := slices.SortedFunc(maps.Values(in.routes), func(a, b offer) int {
		return cmp.Or(cmp.Compare(b.route.Distinguisher, a.route.Distinguisher), a.route.Compare(*b.route))
	})
	if len(headends) == 0 {
		return append(offers, routes...)
	}
	for _, headend := range slices.Compact(slices.Sorted(slices.Values(headends))) {
		for _, o := range routes {
			o.headend = headend
			offers = append(offers, o)
		}
	}
	return offers
}
