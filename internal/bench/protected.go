package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/outage"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// shortestPath is both IS-IS's and the Lane's primary. The backup leaves r3 towards r4.
var (
	shortestPath = []string{"r3", "r2", "r7", "r8"}
	backupLink   = [2]string{"r3", "r4"}
)

const protectedLane = "protected"

// failoverTrial is a backbone with two clients on worker1, one of them for the Lane, and a server on worker2.
type failoverTrial struct {
	FailoverOptions
	lab                    *lab.Lab
	api                    client.Client
	colored, plain, server outage.End
}

func newFailoverTrial(ctx context.Context, l *lab.Lab, options FailoverOptions) (t *failoverTrial, err error) {
	t = &failoverTrial{FailoverOptions: options, lab: l}
	if t.api, err = newAPIClient(ctx, l); err != nil {
		return nil, err
	}
	if t.colored, err = t.runPod(ctx, protectedLane, topology.Worker1); err != nil {
		return nil, err
	}
	if t.plain, err = t.runPod(ctx, "plain", topology.Worker1); err != nil {
		return nil, err
	}
	t.server, err = t.runPod(ctx, "server", topology.Worker2)
	return t, err
}

func (t *failoverTrial) runPod(ctx context.Context, name, node string) (outage.End, error) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: labelsOf(name)}}
	if err := runIdlePod(ctx, t.api, pod, node); err != nil {
		return outage.End{}, err
	}
	address, err := netip.ParseAddr(pod.Status.PodIP)
	return outage.End{Place: "pod/" + name, Address: address}, err
}

// protect returns the Lane's stream, once the Lane is on the shortest path and has a backup.
func (t *failoverTrial) protect(ctx context.Context) (*outage.Stream, error) {
	lane := &v1alpha1.Lane{ObjectMeta: metav1.ObjectMeta{Name: protectedLane}, Spec: v1alpha1.LaneSpec{
		Color: 100,
		From:  v1alpha1.PodSelection{PodSelector: &metav1.LabelSelector{MatchLabels: labelsOf(protectedLane)}},
		Path:  &v1alpha1.PathIntent{Protect: true},
	}}
	if err := client.IgnoreAlreadyExists(t.api.Create(ctx, lane)); err != nil {
		return nil, err
	}
	if err := t.lab.WaitForProtection(ctx, protectedLane, shortestPath); err != nil {
		return nil, err
	}
	stream, err := outage.Start(ctx, t.lab, t.colored, t.server)
	if err != nil {
		return nil, err
	}
	// A primary with no waypoint answers by any way, so the status may be ahead of IS-IS after a link is mended.
	for i := range len(shortestPath) - 1 {
		if err := t.awaitCrossing(ctx, [2]string(shortestPath[i:]), t.colored); err != nil {
			return nil, errors.Join(err, stream.Close())
		}
	}
	return stream, nil
}

func (t *failoverTrial) tap(link [2]string) (wire *capture.Capture, err error) {
	cable, err := t.lab.Topology.Link(link[0], link[1])
	if err != nil {
		return nil, err
	}
	err = t.lab.Do(cable.A.Host, func() error { wire, err = capture.Open(cable.A.Interface); return err })
	return wire, err
}

// countBetween counts the packets from a client to the server, and those that come back.
func (t *failoverTrial) countBetween(client outage.End, packets []capture.Packet) (there, back int) {
	ends := capture.Ends{Source: client.Address, Destination: t.server.Address}
	for _, packet := range packets {
		switch packet.Inner {
		case ends:
			there++
		case ends.Reversed():
			back++
		}
	}
	return there, back
}

// awaitCrossing returns once the streams of these clients cross a link in both directions.
func (t *failoverTrial) awaitCrossing(ctx context.Context, link [2]string, clients ...outage.End) (err error) {
	wire, err := t.tap(link)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, wire.Close()) }()
	return await(ctx, fmt.Sprintf("the traffic to cross %s-%s", link[0], link[1]), podPatience, func() (bool, error) {
		packets, err := wire.Drain()
		for _, client := range clients {
			if there, back := t.countBetween(client, packets); there == 0 || back == 0 {
				return false, err
			}
		}
		return true, err
	})
}
