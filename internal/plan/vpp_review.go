package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/memif"
	"sixlane.dev/sixlane/internal/netpol"
)

// Applied is what VPP has made of its State.
type Applied struct {
	// Faults are by the name of the node's end of a pod's interface.
	Faults     map[string]error
	Shortfalls []dataplane.Shortfall
}

// Review is all that the node's pods and Lanes do not get, in the forms in which users look for it.
type Review struct {
	Warnings []*Problem
	Notices  []Notice
	Lanes    []v1alpha1.LaneReport
}

// mostShortfalls is how many the node's condition spells out.
const mostShortfalls = 4

// Review takes a Result that has its attachments.
func (r *Result) Review(s *Snapshot, applied Applied) Review {
	faults := r.interfaceFaults(s, applied.Faults)
	review := Review{Warnings: summarise(faults), Notices: faults, Lanes: slices.Clone(r.Lanes.Reports)}
	for i, shortfall := range applied.Shortfalls {
		message := shortfall.Message
		if about := s.objectNamed(shortfall.Kind, shortfall.Name); about.Name != "" {
			review.Notices = append(review.Notices, Notice{about, v1alpha1.ReasonUnsupportedByVPP, fmt.Sprintf("on node %s: %s", s.Node.Name, message)})
		}
		for k, lane := range review.Lanes {
			if shortfall.Kind == v1alpha1.SourceLane && lane.Source.Name == shortfall.Name {
				review.Lanes[k].Problem = cmp.Or(lane.Problem, message)
			}
		}
		if !strings.Contains(message, shortfall.Name) {
			message = fmt.Sprintf("%s %s: %s", shortfall.Kind, shortfall.Name, message)
		}
		if i == mostShortfalls {
			message = fmt.Sprintf("and %d more", len(applied.Shortfalls)-i)
		}
		if i <= mostShortfalls {
			review.Warnings = append(review.Warnings, &Problem{v1alpha1.ReasonUnsupportedByVPP, message})
		}
	}
	// An Event needs an object, and a sandbox may have none.
	review.Notices = keep(review.Notices, func(notice Notice) bool { return notice.About.Name != "" })
	return review
}

// PodInterface names an interface as its pod's owner knows it.
type PodInterface struct{ Pod, Name string }

// OnVPPByLink returns the pods' interfaces that are VPP's to serve, by the name of the node's end.
func (r *Result) OnVPPByLink() map[string]PodInterface {
	if r.VPP == nil {
		return nil
	}
	served := map[string]PodInterface{}
	for _, a := range r.VPP.State.Attachments {
		served[a.Link.Name] = PodInterface{a.Pod, a.End.Name}
	}
	for sid, proxy := range r.VPP.State.Chains.Proxies {
		served[proxy.Link.Name] = PodInterface{r.Chains.Ports[sid].Pod, proxy.End.Name}
	}
	return served
}

func (r *Result) interfaceFaults(s *Snapshot, faults map[string]error) (notices []Notice) {
	note := func(pod string, err error) {
		notices = append(notices, Notice{s.objectNamed(kindPod, pod), v1alpha1.ReasonInterfaceFailed, fmt.Sprintf("pod %s: %v", pod, err)})
	}
	served := r.OnVPPByLink()
	for _, link := range slices.Sorted(maps.Keys(faults)) {
		if iface, known := served[link]; known {
			note(iface.Pod, fmt.Errorf("VPP cannot serve %s: %w", iface.Name, faults[link]))
		}
	}
	for _, a := range r.State.Attachments {
		if a.End.Memif != nil && r.VPP == nil { // it was made while the node had one
			note(a.Pod, memif.NoVPP(a.End.Name, s.Node.Name))
		}
		if a.End.Tun {
			note(a.Pod, fmt.Errorf("%s is a tun, and VPP no longer serves its network on node %s, so the pod needs a restart", a.End.Name, s.Node.Name))
		}
	}
	return notices
}

const kindPod, kindService = "Pod", "Service"

// objectNamed returns the zero Object for one that is not known.
func (s *Snapshot) objectNamed(kind, key string) Object {
	switch kind {
	case kindPod:
		if i := slices.IndexFunc(s.Pods, func(pod *netpol.Pod) bool { return pod.Key() == key }); i >= 0 {
			return ObjectOfPod(s.Pods[i])
		}
	case kindService:
		if i := slices.IndexFunc(s.Services, func(service *Service) bool { return service.Key() == key }); i >= 0 {
			return s.Services[i].Object
		}
	}
	return Object{}
}

// ObjectOfPod names a Pod.
func ObjectOfPod(pod *netpol.Pod) Object {
	return Object{APIVersion: "v1", Kind: kindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
