package topology

import "slices"

// Subnets is site 0's Basic with worker2 on a subnet of its own, behind the gateway.
func Subnets() Topology {
	t := Basic(0)
	t.Name = "subnets"
	gateway := prefixes("fd00:10:100::1/64", "10.0.100.1/24")
	for i, link := range t.Links {
		if link.A.Host == Worker2 {
			t.Links[i].A.Addresses = prefixes("fd00:10:100::12/64", "10.0.100.12/24")
			t.Links[i].A.Routes = []Route{defaultRoute(gateway[0].Addr()), defaultRoute(gateway[1].Addr())}
			t.Links[i].B.Host, t.Links[i].B.Addresses = Outside, gateway
		}
	}
	t.VPPLinks = slices.DeleteFunc(t.VPPLinks, func(link VPPLink) bool { return link.A.Host == Worker2 })
	t.plugVPP(Worker2, prefixes("fd00:10:101::112/64", "10.0.101.112/24"), Outside, prefixes("fd00:10:101::1/64", "10.0.101.1/24"))
	return t
}
