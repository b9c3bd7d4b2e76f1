package plan

import (
	"errors"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/srv6"
)

// ProbedLink is a link of the Topology that this node watches over. One probe goes to its near router and back, and
// the other also crosses the link both ways.
type ProbedLink struct {
	Name         string
	Near, Across probe.Target
}

type linksInput struct {
	cluster    *cluster
	csidBlocks srv6.CSIDBlocks
	probing    bool
}

// readLinks passes over what the Topology's validation would have refused.
func readLinks(in linksInput) (links []ProbedLink) {
	c, self := in.cluster, in.cluster.self
	if !in.probing || !c.published || self.lacksSRv6() != nil {
		return nil
	}
	roundTrip := func(waypoints ...netip.Addr) probe.Target {
		return probe.NewTarget(self.sids[srv6.Probe], c.legTo(self, self, waypoints, in.csidBlocks))
	}
	for _, link := range self.linkProbes {
		near, nearErr := srv6.ParseSID(string(link.Near))
		out, outErr := srv6.ParseSID(string(link.Out))
		back, backErr := srv6.ParseSID(string(link.Back))
		if errors.Join(nearErr, outErr, backErr) != nil {
			continue
		}
		probed := ProbedLink{link.Name, roundTrip(near), roundTrip(out, back)}
		probed.Across.Witness = probed.Near.ID
		links = append(links, probed)
	}
	return links
}

// Report tells what the link's two probes show of the link itself.
func (l ProbedLink) Report(near, across probe.Measurement) v1alpha1.LinkReport {
	report := v1alpha1.LinkReport{Name: l.Name, Liveness: across.Liveness}
	switch {
	case !near.Answers():
		report.Liveness = v1alpha1.LivenessUnknown
	case near.RoundTrip > 0 && across.RoundTrip > 0:
		report.Delay = &metav1.Duration{Duration: max(across.RoundTrip-near.RoundTrip, 0) / 2}
	}
	return report
}

func reportLinks(links []ProbedLink, health probe.Health) (reports []v1alpha1.LinkReport) {
	for _, link := range links {
		reports = append(reports, link.Report(health.Of(link.Near.ID), health.Of(link.Across.ID)))
	}
	return reports
}
