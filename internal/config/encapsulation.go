package config

import (
	"errors"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// VXLAN is about the encapsulation of that name.
type VXLAN struct {
	Port uint16 `json:"port"`
	// Family is the outer header's. If empty, it is that of each node's first InternalIP.
	Family v1alpha1.Family `json:"family"`
}

const (
	ipv4Header   = 20
	ipv6Header   = 40
	vxlanHeaders = 8 + 8 + 14 // UDP, VXLAN and the inner Ethernet (RFC 7348 §5)
)

// PodMTU returns the largest packet that fits in a tunnel over an underlay of a family.
func (c Config) PodMTU(tunnel v1alpha1.Tunnel, over srv6.Family, underlayMTU int) (int, error) {
	mtu := underlayMTU
	switch {
	case tunnel == v1alpha1.TunnelSRv6:
		return srv6.PodMTU(underlayMTU, c.MaxSegments)
	case tunnel == v1alpha1.TunnelIPIP:
		mtu -= ipv4Header
	case tunnel == v1alpha1.TunnelVXLAN && over == srv6.IPv4:
		mtu -= ipv4Header + vxlanHeaders
	case tunnel == v1alpha1.TunnelVXLAN:
		mtu -= ipv6Header + vxlanHeaders
	}
	if mtu < srv6.MinimumMTU {
		return 0, fmt.Errorf("an underlay MTU of %d under %s leaves pods %d bytes, and IPv6 needs %d", underlayMTU, tunnel, mtu, srv6.MinimumMTU)
	}
	return mtu, nil
}

// CarriesTenants says whether a tunnel has a place for a network's number.
func CarriesTenants(tunnel v1alpha1.Tunnel) bool {
	return tunnel == v1alpha1.TunnelSRv6 || tunnel == v1alpha1.TunnelVXLAN
}

func (c Config) validateEncapsulation() error {
	switch {
	case !slices.Contains(v1alpha1.Tunnels(), c.Encapsulation):
		return fmt.Errorf("encapsulation: %q is not srv6, ipip, vxlan or none", c.Encapsulation)
	case c.VXLAN.Port == 0:
		return errors.New("vxlan.port: 0 is no port")
	case c.VXLAN.Family != "" && srv6.ParseFamily(string(c.VXLAN.Family)) == srv6.AnyFamily:
		return fmt.Errorf("vxlan.family: %q is not IPv4, IPv6 or empty", c.VXLAN.Family)
	case c.ControlPlane == ControlPlaneBGP && c.Encapsulation != v1alpha1.TunnelSRv6:
		return fmt.Errorf("encapsulation: controlPlane bgp advertises SRv6 tunnels, and has no way to say %s", c.Encapsulation)
	case c.CNI.Secondary && !CarriesTenants(c.Encapsulation):
		return fmt.Errorf("encapsulation: cni.secondary serves only tenant networks, which %s cannot tell apart: take srv6 or vxlan", c.Encapsulation)
	case c.Underlay.MTU == 0:
		return nil
	}
	return c.validateMTU("underlay.mtu", c.Underlay.MTU)
}

func (c Config) validateMTU(value string, mtu int) error {
	over := srv6.IPv4
	if c.VXLAN.Family == v1alpha1.FamilyIPv6 {
		over = srv6.IPv6
	}
	if _, err := c.PodMTU(c.Encapsulation, over, mtu); err != nil {
		return fmt.Errorf("%s: %w", value, err)
	}
	return nil
}
