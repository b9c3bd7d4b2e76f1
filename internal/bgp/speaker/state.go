package speaker

import (
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// state is the content of the state file.
type state struct {
	// Peers may still hold our routes.
	Peers    []netip.Addr  `json:"peers"`
	Prefixes []*bgp.Prefix `json:"prefixes,omitempty"`
	Policies []*bgp.Policy `json:"policies,omitempty"`
	VPNPaths []storedPath  `json:"vpnPaths,omitempty"`
}

// storedPath stands for all the VPN routes whose paths differ in their SIDs at most. That keeps the file, and the
// memory for writing it, to a quarter.
type storedPath struct {
	bgp.VPNPath
	Routes []storedRoute `json:"routes"`
}

type storedRoute struct {
	Prefix        netip.Prefix `json:"prefix"`
	Distinguisher bgp.Assigned `json:"distinguisher"`
	SID           netip.Addr   `json:"sid,omitzero"`
}

func groupByPath(routes []*bgp.VPNRoute) (paths []storedPath) {
	pool, places := pathPool{}, map[*bgp.VPNPath]int{}
	for _, r := range routes {
		path := *r.VPNPath
		path.SID = netip.Addr{}
		shared := pool.share(path)
		at, known := places[shared]
		if !known {
			at, places[shared], paths = len(paths), len(paths), append(paths, storedPath{VPNPath: path})
		}
		paths[at].Routes = append(paths[at].Routes, storedRoute{r.Prefix, r.Distinguisher, r.SID})
	}
	return paths
}

func (s state) sound() bool {
	return !slices.ContainsFunc(s.Prefixes, func(p *bgp.Prefix) bool { return p == nil || !p.Prefix.IsValid() }) &&
		!slices.ContainsFunc(s.Policies, func(p *bgp.Policy) bool { return p == nil || !p.Endpoint.Is6() }) &&
		!slices.ContainsFunc(s.VPNPaths, storedPath.damaged)
}

func (p storedPath) damaged() bool {
	return slices.ContainsFunc(p.Routes, func(r storedRoute) bool { return !r.Prefix.IsValid() || p.Unusable == "" && !r.SID.Is6() })
}
