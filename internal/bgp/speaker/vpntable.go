package speaker

import (
	"hash/maphash"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// vpnTable holds the VPN routes that GoBGP has imported, and the stored ones that their peers have yet to confirm.
// Those stay whatever the import targets, since nobody could send them again if their target came back.
type vpnTable struct {
	table[vpnKey, *bgp.VPNRoute]
	paths   pathPool
	targets []bgp.Assigned
}

func (t *vpnTable) hear(key vpnKey, path bgp.VPNPath, stale bool) {
	t.put(&bgp.VPNRoute{Prefix: key.prefix, Distinguisher: key.distinguisher, VPNPath: t.paths.share(path)}, stale)
}

func (t *vpnTable) setTargets(targets []bgp.Assigned) {
	if !slices.Equal(t.targets, targets) {
		t.targets = slices.Clone(targets)
		t.edits++
	}
}

// sweep forgets the paths of routes that have gone, once they must be over half of the pool.
func (t *vpnTable) sweep() {
	if len(t.paths) <= 2*t.size {
		return
	}
	t.paths = pathPool{}
	for _, ofPeer := range t.byPeer {
		for _, e := range ofPeer {
			t.paths[hashOf(e.route.VPNPath)] = e.route.VPNPath
		}
	}
}

// pathPool lets alike routes share a path. It goes by hash, as a key would be as large as the path.
type pathPool map[uint64]*bgp.VPNPath

func (pool pathPool) share(path bgp.VPNPath) *bgp.VPNPath {
	hash := hashOf(&path)
	if !path.Equal(pool[hash]) {
		kept := path // so that only a new path costs an allocation
		pool[hash] = &kept
	}
	return pool[hash]
}

var pathSeed = maphash.MakeSeed()

func hashOf(p *bgp.VPNPath) uint64 {
	var h maphash.Hash
	h.SetSeed(pathSeed)
	maphash.WriteComparable(&h, p.NextHop)
	maphash.WriteComparable(&h, p.Via)
	for _, target := range p.Targets {
		maphash.WriteComparable(&h, target)
	}
	for _, color := range p.Colors {
		maphash.WriteComparable(&h, color)
	}
	maphash.WriteComparable(&h, p.Unusable)
	maphash.WriteComparable(&h, p.SID)
	maphash.WriteComparable(&h, p.Behavior)
	maphash.WriteComparable(&h, p.Structure)
	return h.Sum64()
}
