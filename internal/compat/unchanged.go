package compat

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"sixlane.dev/sixlane/internal/memif"
	"sixlane.dev/sixlane/internal/tenant"
)

// unchangedKinds are those that are kept beside Networks, and work under Sixlane as they are. Each has the way to the
// annotations that concern the network plugin.
var unchangedKinds = map[string][]string{
	"Namespace": nil, "Service": nil, "NetworkPolicy": nil, "MultiNetworkPolicy": nil, "Pod": nil,
	"Deployment": podTemplate, "ReplicaSet": podTemplate, "StatefulSet": podTemplate, "DaemonSet": podTemplate, "Job": podTemplate,
	"CronJob": {"spec", "jobTemplate", "spec", "template"},
}

var (
	podTemplate = []string{"spec", "template"}
	// memifInterface matches in both forms of Multus's annotation.
	memifInterface = regexp.MustCompile(`(@|"interface"\s*:\s*")\s*memif`)
	// calicoSetting matches what users ask of Calico, and not what it records.
	calicoSetting = regexp.MustCompile(`(?i)^cni\.projectcalico\.org/(vpp|allowedSourcePrefixes|ipAddrs|ipv[46]pools|floatingIPs|hwAddr)`)
)

// readUnchanged remarks on an object, and on what it asks for that Sixlane does in another way. It is never printed.
func readUnchanged(object mapping, kind string) Document {
	metadata := object.get("metadata").required().mapping()
	name := kind + " " + abridge(qualified(metadata.get("namespace").word(), metadata.get("name").word()+metadata.get("generateName").word()))
	document := Document{Line: object.line}

	annotated := object
	for _, key := range unchangedKinds[kind] {
		annotated = annotated.get(key).mapping()
	}
	if kind == "Pod" || unchangedKinds[kind] != nil {
		document.readWorkload(name, metadata.get("namespace").name(), annotated)
	}
	if document.Workload == nil {
		document.remark("these need no change, and are not printed", name)
	}
	annotations := annotated.get("metadata").mapping().get("annotations").textByKey()
	if memifInterface.MatchString(annotations["k8s.v1.cni.cncf.io/networks"]) {
		document.remark("interfaces named memif... need dataplane: VPP on their Network, and a node that runs VPP", name)
		for _, read := range memif.Annotations {
			delete(annotations, read)
		}
	}
	ignored := slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), func(key string) bool { return !calicoSetting.MatchString(key) })
	if len(ignored) > 0 {
		document.remark("Sixlane ignores these annotations of Calico's", name+" ("+strings.Join(ignored, ", ")+")")
	}
	if kind == "Service" && tenant.Of(annotations) != "" && object.get("spec").mapping().get("selector").given() {
		document.remark("Sixlane heeds the network annotation of a Service with a spec.selector, which Calico-VPP does not", name)
	}
	return document
}
