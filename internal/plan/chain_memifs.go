package plan

import (
	"errors"
	"fmt"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memif"
)

var errPodUnknown = errors.New("the node has not heard of the pod yet")

// memifAnnotations returns those of each of the node's pods by its UID, if any chain could need them.
func memifAnnotations(s Snapshot) map[string]map[string]string {
	if len(keep(s.Wirings, func(w chain.Wiring) bool { return w.Spec().OnVPP() })) == 0 {
		return nil
	}
	byPod := make(map[string]map[string]string, len(s.Pods))
	for _, pod := range s.Pods {
		byPod[pod.UID] = pod.Memifs
	}
	return byPod
}

// memifOf returns nil for a port that is none. One that exists stays as it was made, whatever its pod says now.
func (p *chainPlanner) memifOf(port ChainPort) (*dataplane.Memif, error) {
	iface, spec := port.Wiring.Interface(port.Port), port.Wiring.Spec()
	annotations, known := p.memifs[port.PodUID]
	switch made := p.plugs[port.Name()].End; {
	case !memif.Is(iface):
		return nil, nil
	case !spec.OnVPP():
		return nil, memif.NeedsVPP(iface, "the ServiceChain")
	case p.cluster.self.vpp == nil:
		return nil, memif.NoVPP(iface, p.cluster.self.name)
	case made.Name == iface && made.Memif != nil && (!made.Memif.L3 || !spec.IsEthernet()):
		return made.Memif, nil
	case !known:
		return nil, errPodUnknown
	}
	asked, err := memif.Read(annotations, iface)
	if err == nil && asked.L3 && spec.IsEthernet() {
		return nil, fmt.Errorf("%s has the layer L3, and the payload Ethernet needs L2: see the annotation %s", iface, v1alpha1.AnnotationMemif)
	}
	return asked, err
}
