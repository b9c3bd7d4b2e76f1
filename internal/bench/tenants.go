package bench

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/cni"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/tenant"
)

const tenantLink = "net1"

// tenancy is a rig's tenant networks. Both nodes hold them all, as if each had a pod on every one.
type tenancy struct {
	networks []plan.Tenant
	// grants join each node's pod to the one that is measured.
	grants map[*node][]cni.Grant
}

// newTenancy gives out the addresses with the controller's own code.
func (r *rig) newTenancy(values config.Config) tenancy {
	t := tenancy{grants: map[*node][]cni.Grant{}}
	claims := map[string][]v1alpha1.Claim{}
	for _, n := range r.nodes {
		claims[n.name] = []v1alpha1.Claim{{PodInterface: v1alpha1.PodInterface{ID: n.name, Interface: tenantLink, Pod: n.podName()}}}
	}
	for i := range r.variant.tenants {
		object := networkObject(i)
		object.Status = v1alpha1.NetworkStatus{
			Number: int32(i + 1), Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}},
		}
		network := plan.Tenant{Network: tenant.Read(object)}
		shares := tenant.Allocate(tenant.Demand{Network: network.Network, Claims: claims}).Shares
		for _, n := range r.nodes {
			site := tenant.ReadSite(*shares[n.name])
			for _, family := range srv6.Families {
				site.SIDs[family] = n.locator(values).TenantSID(uint16(network.Number), family)
			}
			if network.Sites = append(network.Sites, site); i == r.variant.tenants/2 {
				join := nodeapi.Join{Network: network.Name, Interface: tenantLink, Addresses: cidr.ParseAddresses(shares[n.name].Leases[0].Addresses)}
				t.grants[n] = []cni.Grant{{Join: join, Number: network.Number, Claim: n.name}}
			}
		}
		t.networks = append(t.networks, network)
	}
	return t
}

// useTenant has the pod send and listen on its tenant network, whose addresses no other network of the rig can carry.
func (n *node) useTenant(grant cni.Grant, networks int) error {
	for _, address := range grant.Addresses {
		if address.Is4() {
			n.pod.address, n.pod.link = address, grant.Interface
		}
	}
	if n.pod.link != grant.Interface {
		return fmt.Errorf("the pod got no IPv4 address on %s", grant.Network)
	}
	const blocksEach = 4 // one of each family, on each node
	return n.checkHolds("tenantRoutes", networks*blocksEach)
}
