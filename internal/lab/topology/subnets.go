package topology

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
	return t
}
