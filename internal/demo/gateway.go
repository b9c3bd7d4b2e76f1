package demo

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"sixlane.dev/sixlane/examples"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/edge"
)

const gatewayPicture = `      provider's VPN             access                 transit            office
ce1 ───────────────── pe1 ─► Service wireguard ─► pod wireguard ─► pod nat ─► pod intranet
 ╰────────────────── encrypted ──────────────────────╯`

// These agree with the manifests.
const accessTarget = "64600:1"

var (
	clientAddresses  = []netip.Addr{netip.MustParseAddr("203.0.113.2"), netip.MustParseAddr("2001:db8:c::2")}
	serviceAddresses = []netip.Addr{netip.MustParseAddr("198.51.100.10"), netip.MustParseAddr("2001:db8:5::10")}
	visits           = []struct{ url, nat string }{{"http://172.16.0.80/", "172.16.0.10"}, {"http://[fd00:172::80]/", "fd00:172::10"}}
)

// Gateway shows a client outside the cluster reach an office through WireGuard and NAT, over three tenant networks.
type Gateway struct {
	Stage

	provider        lab.Edge
	client, gateway keyPair
}

type keyPair struct{ private, public string }

// Options leave room in the pods' MTU for WireGuard over IPv6 to carry 1280 bytes.
func (g *Gateway) Options() lab.Options {
	return lab.Options{Edges: 1, Values: lab.Values{"locators.routable=true", "maxSegments=4"}, Tools: []string{"wireguard-go", "wg"}}
}

// Introduce implements Show.
func (g *Gateway) Introduce() {
	g.heading("1. Start a Kubernetes cluster, and a provider's router with a client behind it, all in namespaces")
	g.say("%s\n", gatewayPicture)
}

// Run implements Show.
func (g *Gateway) Run(ctx context.Context, l *lab.Lab) error {
	return g.play(ctx, l, g.loadImage, g.joinVPN, g.makeKeys, g.startPods, g.showRoutes, g.connect, g.suggest)
}

func (g *Gateway) loadImage(ctx context.Context) error {
	find := g.lab.LookPath
	built, err := image.Gateway(find("busybox"), find("wireguard-go"), find("wg"), find("nft"))
	if err != nil {
		return err
	}
	return g.lab.LoadImage(ctx, built)
}

func (g *Gateway) joinVPN(ctx context.Context) (err error) {
	g.heading("2. Make three networks, one in the provider's VPN: kubectl apply -f examples/vpn-gateway/networks.yaml")
	if g.provider, err = g.lab.StartEdge(ctx, "pe1", accessTarget, clientAddresses...); err != nil {
		return err
	}
	if err := g.provider.Advertise(edge.HostRoutes(clientAddresses...)...); err != nil {
		return err
	}
	if err := g.apply(ctx, examples.GatewayNetworks); err != nil {
		return err
	}
	return g.showTable(ctx, "networks")
}

func (g *Gateway) makeKeys(ctx context.Context) (err error) {
	for _, pair := range []*keyPair{&g.client, &g.gateway} {
		if pair.private, err = g.command(ctx, "", "wg", "genkey"); err != nil {
			return err
		}
		if pair.public, err = g.command(ctx, pair.private, "wg", "pubkey"); err != nil {
			return err
		}
	}
	keys := "private-key=" + g.gateway.private + "client-public-key=" + g.client.public // each ends its line
	_, err = g.kubectl(ctx, keys, "create", "secret", "generic", "wireguard", "--from-env-file=/dev/stdin")
	return err
}

func (g *Gateway) startPods(ctx context.Context) error {
	g.heading("3. Run the gateway, with new keys: kubectl apply -f examples/vpn-gateway/workloads.yaml")
	if _, err := g.kubectl(ctx, examples.GatewayWorkloads, "apply", "--filename=-"); err != nil {
		return err
	}
	if _, err := g.kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=2m", "pods", "--all"); err != nil {
		return err
	}
	return g.showTable(ctx, "networkshares")
}

func (g *Gateway) showTable(ctx context.Context, resource string) error {
	table, err := g.kubectl(ctx, "", "get", resource)
	if err != nil {
		return err
	}
	g.say("%s", strings.TrimSpace(table))
	return g.pause(ctx)
}

func (g *Gateway) showRoutes(ctx context.Context) error {
	g.heading("4. See what the provider's router has heard")
	routes, err := g.provider.WaitForRoutes(ctx, serviceAddresses...)
	if err != nil {
		return err
	}
	for _, route := range routes {
		g.say("%s", describeRoute(route))
	}
	return g.pause(ctx)
}

func describeRoute(route *bgp.VPNRoute) string {
	line := fmt.Sprintf("%-22s via %-14s %s %s", route.Prefix, route.NextHop, route.Behavior, route.SID)
	if slices.Contains(serviceAddresses, route.Prefix.Addr()) {
		return lit.Sprint(line + "  <- the Service")
	}
	return line
}

func (g *Gateway) connect(ctx context.Context) error {
	g.heading("5. Bring up the client's tunnel with examples/vpn-gateway/client.sh, and visit the intranet")
	script := g.lab.NodeCommand(ctx, g.provider.Customer, "sh", "-c", examples.GatewayClient, "client.sh", strings.TrimSpace(g.gateway.public))
	if _, err := output(script, g.client.private); err != nil {
		return err
	}
	for _, visit := range visits {
		page, err := output(g.lab.Command(ctx, g.provider.Customer, "timeout", "60", "busybox", "wget", "-qO-", visit.url), "")
		if err != nil {
			return err
		}
		g.say("%-24s %s", visit.url, lit.Sprint(strings.TrimSpace(page)))
		if !slices.Contains(strings.Fields(page), visit.nat) {
			return errors.New("the server should have seen the nat pod's address, " + visit.nat)
		}
	}
	g.say("\nThe server sees the nat pod's addresses, and the provider only WireGuard.")
	return g.pause(ctx)
}

func (g *Gateway) suggest(context.Context) error {
	g.heading("The lab is still up. Try:")
	g.try("Ping through the gateway", "run", " --on ce1 -- ping -c 3 172.16.0.80")
	g.try("See the client's own address, as the gateway does", "run", " -- kubectl exec wireguard -- wg show")
	g.try("Ask the data plane about the hop between the two pods", "run", " -- sixlane trace --network transit wireguard nat")
	g.try("Remove the lab", "down", "")
	return nil
}
