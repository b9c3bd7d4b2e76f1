package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// DataPlane names one, in either case.
type DataPlane string

// IsVPP says whether it is that.
func (d DataPlane) IsVPP() bool { return strings.EqualFold(string(d), v1alpha1.DataPlaneVPP) }

// VPP says which nodes run it, and how. With no image, none does.
type VPP struct {
	Image        string            `json:"image"`
	NodeSelector map[string]string `json:"nodeSelector"`
	// Interface is the one that VPP takes, and MTU that of the underlay behind it.
	Interface string  `json:"interface"`
	MTU       int     `json:"mtu"`
	Driver    Driver  `json:"driver"`
	Mode      VPPMode `json:"mode"`

	PodInterfaces PodInterfaces `json:"podInterfaces"`
}

// Selects says whether a node with some labels runs VPP.
func (v VPP) Selects(node labels.Set) bool {
	return v.Image != "" && labels.SelectorFromValidatedSet(v.NodeSelector).Matches(node)
}

// Driver is how VPP takes its interface.
type Driver string

// The drivers.
const (
	DriverAFPacket Driver = "af_packet"
	DriverAFXDP    Driver = "af_xdp"
	// DriverDPDK finds the interface in VPP, whose startup file has named a PCI device so.
	DriverDPDK Driver = "dpdk"
)

// VPPMode is how VPP learns that packets have come.
type VPPMode string

// The modes.
const (
	ModeInterrupt VPPMode = "interrupt"
	ModePolling   VPPMode = "polling"
)

// PodInterfaces is how VPP reaches the kernel interfaces of new pods.
type PodInterfaces string

// The choices.
const (
	// PodsAuto is PodsTun on a node that has vhost-net, and PodsAFPacket on any other.
	PodsAuto     PodInterfaces = "auto"
	PodsTun      PodInterfaces = "tun"
	PodsAFPacket PodInterfaces = "af_packet"
)

const mostVPPMTU = 9000

func (c Config) validateDataPlane() error {
	switch {
	case strings.EqualFold(string(c.DataPlane), v1alpha1.DataPlaneEBPF):
		return nil
	case !c.DataPlane.IsVPP():
		return fmt.Errorf("dataplane: %q is not ebpf or vpp", c.DataPlane)
	case c.VPP.Image == "":
		return errors.New("dataplane: vpp needs vpp.image")
	case c.CNI.Secondary:
		return errors.New("dataplane: with cni.secondary there is no default network for vpp to serve: set dataplane: VPP on a Network instead")
	case c.Encapsulation == v1alpha1.TunnelNone:
		return errors.New("dataplane: vpp cannot be combined with the encapsulation none")
	case c.CrossSubnet:
		return errors.New("dataplane: vpp cannot be combined with crossSubnet")
	}
	return nil
}

func (c Config) validateVPP() error {
	v := c.VPP
	switch {
	case !slices.Contains([]Driver{DriverAFPacket, DriverAFXDP, DriverDPDK}, v.Driver):
		return fmt.Errorf("vpp.driver: %q is not af_packet, af_xdp or dpdk", v.Driver)
	case v.Mode != ModeInterrupt && v.Mode != ModePolling:
		return fmt.Errorf("vpp.mode: %q is not interrupt or polling", v.Mode)
	case !slices.Contains([]PodInterfaces{PodsAuto, PodsTun, PodsAFPacket}, v.PodInterfaces):
		return fmt.Errorf("vpp.podInterfaces: %q is not auto, tun or af_packet", v.PodInterfaces)
	case v.Image == "": // the default MTU need not suit a cluster with no VPP
		return nil
	case v.MTU > mostVPPMTU:
		return fmt.Errorf("vpp.mtu: %d is over %d", v.MTU, mostVPPMTU)
	}
	if _, err := labels.ValidatedSelectorFromSet(v.NodeSelector); err != nil {
		return fmt.Errorf("vpp.nodeSelector: %w", err)
	}
	return c.validateMTU("vpp.mtu", v.MTU)
}
