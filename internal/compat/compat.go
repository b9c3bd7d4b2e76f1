// Package compat reads other tools' files, and turns them into ours. It does no I/O.
package compat

import (
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/compat/isis"
	"sixlane.dev/sixlane/internal/srv6"
)

// Where Calico-VPP's SRv6 overlay keeps a node's configuration.
const (
	// SharedConfigMap has a key for each node, under the node's name.
	SharedConfigMap = "srv6-config"
	// NodeKey is the one key of a node's own ConfigMap.
	NodeKey = "srv6"
)

// NodeConfigMap returns the name of a node's own ConfigMap.
func NodeConfigMap(node string) string { return SharedConfigMap + "-" + node }

// NodeConfig is one node's entry in a ConfigMap.
type NodeConfig struct {
	// LocalSIDs has End.DT4, End.DT6, both or neither.
	LocalSIDs map[srv6.Behavior]netip.Addr
	Tunnels   []Tunnel
}

// Tunnel is a whole segment list from one node to another, for one family.
type Tunnel struct {
	// Egress is a node's IPv6 address in canonical form, or its name.
	Egress string
	Family srv6.Family
	// Segments are in the order of travel, and never empty. The last is the egress's End.DT4 or End.DT6 SID.
	Segments []netip.Addr
	// BindingSID is optional.
	BindingSID netip.Addr
}

// Document is one document of a file. One of its pointers is set, or none if it has nothing to convert.
type Document struct {
	// Line is where it starts in the file.
	Line      int
	Injection *Injection
	SRPolicy  *v1alpha1.SRPolicy
	ConfigMap *ConfigMap
	ISIS      *isis.Database
	// Network and Attachment are made of Calico-VPP's.
	Network    *v1alpha1.Network
	Attachment *Attachment
	// NetworkService and Workload are Network Service Mesh's.
	NetworkService *NetworkService
	Workload       *Workload
	// Remarks say what was lost in the reading.
	Remarks []Remark
}

// Remark is one case of a note.
type Remark struct{ Subject, Instance string }

func (d *Document) remark(subject, instance string) {
	d.Remarks = append(d.Remarks, Remark{subject, instance})
}

// Injection is a file of the SRv6 Policy Injector.
type Injection struct {
	// Route has only its key set when Withdraw is.
	Route    bgp.Policy
	Withdraw bool
}

// ConfigMap is a node's own, or the shared one.
type ConfigMap struct {
	Name string
	// Nodes is by the node's name.
	Nodes map[string]NodeConfig
	// Places has, for each of a node's tunnels, the line and field of its last segment.
	Places map[string][]string
}
