//go:build interop

package twolabs

import (
	"fmt"
	"net/netip"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// tenants are a site's two Networks, which have the same ranges, and on each a pod with the same addresses. Both are
// advertised, but the other site imports only the shared one.
type tenants struct {
	site
	shared, private tenant
}

type tenant struct {
	harness.Pod
	echo *harness.Server
}

func (s site) tenantRanges() []v1alpha1.CIDR {
	n := s.Lab.Options.Site
	return []v1alpha1.CIDR{v1alpha1.CIDR(fmt.Sprintf("172.16.%d.0/24", n)), v1alpha1.CIDR(fmt.Sprintf("fd00:c:%d::/64", n))}
}

func (s site) startTenants(t *testing.T, other site) tenants {
	harness.Must(t, s.Lab.Install(t.Context(), append(s.Lab.Options.Values, "locators.routable=true")...))
	return tenants{s, s.startTenant(t, other, "shared", "64600:1"), s.startTenant(t, other, "private", fmt.Sprint(s.Lab.Options.Site.ASN(), ":1"))}
}

func (s site) startTenant(t *testing.T, other site, name, target string) tenant {
	targets := []v1alpha1.AssignedNumber{v1alpha1.AssignedNumber(target)}
	harness.Must(t, s.Client.Create(t.Context(), &v1alpha1.Network{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NetworkSpec{
		CIDRs: s.tenantRanges(), Routes: other.tenantRanges(), VPN: &v1alpha1.VPN{ImportTargets: targets, ExportTargets: targets},
	}}))
	var addresses []netip.Addr
	for _, cidr := range s.tenantRanges() {
		addresses = append(addresses, netip.MustParsePrefix(string(cidr)).Addr().Next().Next())
	}
	pod := s.StartPod(t, harness.NewTenantPod(name, s.pod.Node(), fmt.Sprintf(`[{"name": %q, "ips": [%q, %q]}]`, name, addresses[0], addresses[1])))
	pod.Addresses = addresses
	return tenant{pod, pod.Serve(t, harness.EchoPort)}
}

func testTenants(t *testing.T, eastSite, westSite site) {
	east, west := eastSite.startTenants(t, westSite), westSite.startTenants(t, eastSite)
	harness.EachFamily(t, func(t *testing.T, family harness.Family) {
		east.reach(t, west, family)
		west.reach(t, east, family)
	})
}

func (from tenants) reach(t *testing.T, to tenants, family harness.Family) {
	link, far := from.watchLink(t, to.site), to.shared.echo.Address(family)
	harness.Eventually(t, "the shared network", func() error { return from.shared.Probe("udp", far) })
	harness.Must(t, from.shared.Echo("tcp", far, 1<<20))
	for _, source := range to.shared.echo.Clients() {
		harness.Equal(t, "the source", source.Addr(), from.shared.Address(family))
	}
	for _, packet := range link.Await(t, 1, harness.To(far)) {
		harness.Must(t, harness.Differ([]netip.Addr{to.sharedSID(t, family)}, packet.SegmentsAhead()))
	}

	if from.private.Probe("udp", far) == nil {
		t.Error("the private network has an answer from the other site")
	}
	harness.Equal(t, "who else the shared pod has heard", to.shared.echo.Clients(), nil)
	harness.Equal(t, "who the private pod has heard", to.private.echo.Clients(), nil)
}

func (s tenants) sharedSID(t *testing.T, family harness.Family) netip.Addr {
	var share v1alpha1.NetworkShare
	harness.Must(t, s.Client.Get(t.Context(), client.ObjectKey{Name: "shared." + s.shared.Node()}, &share))
	return harness.Decapsulation(share.Spec.SIDs, family)
}
