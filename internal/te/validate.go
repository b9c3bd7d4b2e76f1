package te

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

const (
	// faultsShown keeps an error short enough for a condition's message.
	faultsShown = 5
	// maxLinkLatency keeps the sum over any walk far from overflowing.
	maxLinkLatency = time.Hour
)

const aRouter, aLink, aRiskGroup = "router", "link", "risk group"

// validator collects a Topology's faults, and remembers who has taken what.
type validator struct {
	faults  []string
	kinds   map[string]string
	sids    map[netip.Addr]string
	nodes   map[string]v1alpha1.TopologyName
	unnamed map[[2]v1alpha1.TopologyName]bool
}

func validate(spec v1alpha1.TopologySpec) error {
	v := validator{
		kinds: map[string]string{}, sids: map[netip.Addr]string{},
		nodes: map[string]v1alpha1.TopologyName{}, unnamed: map[[2]v1alpha1.TopologyName]bool{},
	}
	for _, router := range spec.Routers {
		v.router(router)
	}
	for _, link := range spec.Links {
		v.link(link)
	}
	if more := len(v.faults) - faultsShown; more > 0 {
		v.faults = append(v.faults[:faultsShown], fmt.Sprintf("and %d more", more))
	}
	if len(v.faults) > 0 {
		return errors.New(strings.Join(v.faults, "; "))
	}
	return nil
}

func (v *validator) fault(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

func (v *validator) router(router v1alpha1.Router) {
	v.name(aRouter, string(router.Name))
	v.sid(fmt.Sprintf("router %s", router.Name), router.SID)
	for _, node := range router.Nodes {
		if other, taken := v.nodes[node]; taken && other != router.Name {
			v.fault("node %s is attached to both %s and %s", node, other, router.Name)
		}
		v.nodes[node] = router.Name
	}
	if _, err := metav1.LabelSelectorAsSelector(router.NodeSelector); err != nil {
		v.fault("router %s has a bad nodeSelector: %v", router.Name, err)
	}
}

func (v *validator) link(link v1alpha1.Link) {
	name, a, b := LinkName(link), link.A.Router, link.B.Router
	if pair := [2]v1alpha1.TopologyName{min(a, b), max(a, b)}; link.Name == "" && v.unnamed[pair] {
		v.fault("link %s is there twice: list a link once, and give parallel links names", name)
	} else {
		v.unnamed[pair] = v.unnamed[pair] || link.Name == ""
		v.name(aLink, name)
	}
	if a == b {
		v.fault("link %s joins %s to itself", name, a)
	}
	for _, end := range []v1alpha1.LinkEnd{link.A, link.B} {
		if v.kinds[string(end.Router)] != aRouter {
			v.fault("link %s names the unknown router %s", name, end.Router)
		}
		v.sid(fmt.Sprintf("%s's end of link %s", end.Router, name), end.SID)
	}
	if min(link.Metric, link.A.Metric, link.B.Metric) < 0 {
		v.fault("link %s has a negative metric", name)
	}
	if link.Latency != nil {
		if latency, err := time.ParseDuration(string(*link.Latency)); err != nil || latency < 0 || latency > maxLinkLatency {
			v.fault("link %s has the latency %q, which is not a duration of up to an hour, such as 1.5ms", name, *link.Latency)
		}
	}
	for _, group := range link.RiskGroups {
		if v.kinds[string(group)] != aRiskGroup {
			v.name(aRiskGroup, string(group))
		}
	}
}

func (v *validator) name(kind, name string) {
	switch other, taken := v.kinds[name]; {
	case name == "":
		v.fault("a %s has no name", kind)
	case !taken:
		v.kinds[name] = kind
	case other == kind:
		v.fault("two %ss are named %s", kind, name)
	default:
		v.fault("%s names both a %s and a %s", name, other, kind)
	}
}

func (v *validator) sid(owner string, written v1alpha1.IPv6Address) {
	if written == "" {
		return
	}
	sid, err := srv6.ParseSID(string(written))
	switch other, taken := v.sids[sid]; {
	case err != nil:
		v.fault("%s has an unusable SID: %v", owner, err)
	case taken:
		v.fault("SID %s belongs to both %s and %s", sid, other, owner)
	default:
		v.sids[sid] = owner
	}
}
