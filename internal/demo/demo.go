// Package demo shows pods' traffic change path across the backbone: by an SR policy, by a Lane, and after a failure.
// Every path that it draws is captured on the routers.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"time"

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

// Demo is one showing.
type Demo struct {
	Out io.Writer
	// Pause is the time to read before each new part.
	Pause time.Duration
	// Program and NameFlag spell the commands to try, as in "sudo bin/sixlane-lab" and " --name mine".
	Program, NameFlag string

	lab                   *lab.Lab
	client, video, server pod
}

type pod struct {
	name    string
	address netip.Addr
}

// Introduce says what is about to happen, while the lab starts.
func (d *Demo) Introduce() {
	d.heading("1. Start a Kubernetes cluster on a backbone of eight IS-IS routers, all in namespaces")
	d.say("%s\n", drawBackbone(nil))
}

// Run plays the demo in a new backbone lab, and fails unless the traffic moves.
func (d *Demo) Run(ctx context.Context, l *lab.Lab) error {
	d.lab = l
	for _, part := range []func(context.Context) error{
		d.startPods, d.showShortestPath, d.applyPolicy, d.showNewPath,
		d.applyLane, d.showBothPods, d.showMap, d.failSilently,
		d.suggest,
	} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *Demo) startPods(ctx context.Context) (err error) {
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

func (d *Demo) showShortestPath(ctx context.Context) error {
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

func (d *Demo) applyPolicy(ctx context.Context) error {
	d.heading("4. Choose another path: kubectl apply -f examples/via-r5.yaml")
	d.say("%s", quoted.Sprint(examples.ViaR5))
	if err := d.apply(ctx, examples.ViaR5); err != nil {
		return err
	}
	d.say("srpolicy/via-r5 is Ready. No router was configured, and no pod restarted.")
	return d.pause(ctx)
}

func (d *Demo) showNewPath(ctx context.Context) error {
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

// apply returns once all that the manifest holds is Ready.
func (d *Demo) apply(ctx context.Context, manifest string) error {
	if _, err := d.kubectl(ctx, manifest, "apply", "--filename=-"); err != nil {
		return err
	}
	_, err := d.kubectl(ctx, manifest, "wait", "--for=condition=Ready", "--timeout=2m", "--filename=-")
	return err
}

func (d *Demo) findPod(ctx context.Context, name string) (pod, error) {
	text, err := d.kubectl(ctx, "", "get", "pod", name, "--output=jsonpath={.status.podIP}")
	if err != nil {
		return pod{}, err
	}
	address, err := netip.ParseAddr(text)
	return pod{name, address}, err
}

func (d *Demo) kubectl(ctx context.Context, input string, arguments ...string) (string, error) {
	return d.command(ctx, input, "kubectl", arguments...)
}

func (d *Demo) command(ctx context.Context, input, program string, arguments ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := d.lab.Command(ctx, topology.Master, program, arguments...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(arguments, " "), err, output, bytes.TrimSpace(complaints.Bytes()))
	}
	return string(output), nil
}

func (d *Demo) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d.Pause):
		return nil
	}
}
