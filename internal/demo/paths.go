package demo

import (
	"context"
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/examples"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// The paths that the pings must take, and the waypoint that makes the difference.
var (
	shortestPath = path{"worker1", "r3", "r2", "r7", "r8", "worker2"}
	pathViaR5    = path{"worker1", "r3", "r4", "r5", "r6", "r8", "worker2"}
	r5           = netip.MustParseAddr("fcff:5::1")
)

// Paths shows pods' traffic change path across the backbone: by an SR policy, by a Lane, and after a failure. Every path
// that it draws is captured on the routers.
type Paths struct {
	Stage

	client, video, server pod
}

type pod struct {
	name    string
	address netip.Addr
}

// Options implements Show.
func (d *Paths) Options() lab.Options { return lab.Options{Topology: "backbone"} }

// Introduce implements Show.
func (d *Paths) Introduce() {
	d.heading("1. Start a Kubernetes cluster on a backbone of eight IS-IS routers, all in namespaces")
	d.say("%s\n", drawBackbone(nil))
}

// Run implements Show.
func (d *Paths) Run(ctx context.Context, l *lab.Lab) error {
	return d.play(ctx, l,
		d.startPods, d.showShortestPath, d.applyPolicy, d.showNewPath,
		d.applyLane, d.showBothPods, d.showMap, d.failSilently,
		d.suggest,
	)
}

func (d *Paths) startPods(ctx context.Context) (err error) {
	d.heading("2. Run a pod at each end")
	if err := d.apply(ctx, examples.TwoPods); err != nil {
		return err
	}
	if d.client, err = d.findPod(ctx, "client"); err != nil {
		return err
	}
	if d.server, err = d.findPod(ctx, "server"); err != nil {
		return err
	}
	d.say("client is %s, on %s", d.client.address, topology.Worker1)
	d.say("server is %s, on %s", d.server.address, topology.Worker2)
	return nil
}

func (d *Paths) showShortestPath(ctx context.Context) error {
	d.heading("3. Ping from client to server, and capture on every router")
	seen, err := d.watchPings(ctx, d.client)
	if err != nil {
		return err
	}
	if err := seen.requests.follow(shortestPath); err != nil {
		return fmt.Errorf("the pings did not take the shortest path: %w", err)
	}
	d.say("With no SR policy they take the shortest path, over r2-r7.\n")
	d.showPacket(seen, hop{"r2", "r7"})
	return d.pause(ctx)
}

func (d *Paths) applyPolicy(ctx context.Context) error {
	d.heading("4. Choose another path: kubectl apply -f examples/via-r5.yaml")
	d.say("%s", quoted.Sprint(examples.ViaR5))
	if err := d.apply(ctx, examples.ViaR5); err != nil {
		return err
	}
	d.say("srpolicy/via-r5 is Ready. No router was configured, and no pod restarted.")
	return d.pause(ctx)
}

func (d *Paths) showNewPath(ctx context.Context) error {
	d.heading("5. Ping and capture again")
	seen, err := d.watchPings(ctx, d.client)
	if err != nil {
		return err
	}
	if err := seen.requests.steeredAlong(pathViaR5, r5); err != nil {
		return fmt.Errorf("the pings did not move to r5: %w", err)
	}
	d.say("%s An SR policy works one way, so the replies keep to the shortest path.\n", lit.Sprint("The requests have moved to r5."))
	d.showPacket(seen, hop{"r4", "r5"})
	return d.pause(ctx)
}

func (d *Paths) findPod(ctx context.Context, name string) (pod, error) {
	text, err := d.kubectl(ctx, "", "get", "pod", name, "--output=jsonpath={.status.podIP}")
	if err != nil {
		return pod{}, err
	}
	address, err := netip.ParseAddr(text)
	return pod{name, address}, err
}
