package config

import (
	"strings"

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
