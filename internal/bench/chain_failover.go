package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// replica is a pod of the firewall's hop.
type replica struct {
	namespace
	object *corev1.Pod
}

// sampleChainFailover keeps a firewall on each node, and kills them in turn.
func sampleChainFailover(ctx context.Context, l *lab.Lab) (samples []float64, err error) {
	const kills = 6
	nodes := []string{topology.Worker2, topology.Worker1, topology.Master}
	err = withChainTrial(ctx, l, "failover", func(t *chainTrial) (err error) {
		var replicas []replica // the oldest first
		started := 0
		samples, err = repeat(ctx, kills, 0, func() (float64, error) {
			for ; len(replicas) < len(nodes); started++ {
				added, err := t.addFirewall(ctx, started, nodes[started%len(nodes)])
				if err != nil {
					return 0, err
				}
				replicas = append(replicas, added)
			}
			outage, err := t.killFirst(ctx, replicas)
			replicas = replicas[1:]
			return milliseconds(outage), err
		})
		return err
	})
	return samples, err
}

// addFirewall gives a pod its rules before it gives it its label.
func (t *chainTrial) addFirewall(ctx context.Context, number int, node string) (r replica, err error) {
	r.object = podObject(fmt.Sprint(t.firewallHop(), number), "spare")
	if r.namespace, err = t.run(ctx, r.object, node); err != nil {
		return replica{}, err
	}
	if err := r.do(loadFirewall("forward")); err != nil {
		return replica{}, err
	}
	unlabelled := client.MergeFrom(r.object.DeepCopy())
	r.object.Labels = labelsOf(t.firewallHop())
	return r, t.api.Patch(ctx, r.object, unlabelled)
}

// killFirst returns the time until the last attempt that failed, or 0 if none did.
func (t *chainTrial) killFirst(ctx context.Context, replicas []replica) (time.Duration, error) {
	attempts := t.dial(ctx)
	defer attempts.Close()
	seen, err := attempts.awaitSuccess(ctx)
	if err != nil {
		return 0, err
	}
	for _, r := range replicas {
		if err := await(ctx, "a connection through "+r.object.Name, podPatience, func() (bool, error) { return r.tracks(seen.source) }); err != nil {
			return 0, err
		}
	}
	if _, err := attempts.awaitCalm(ctx, time.Now()); err != nil {
		return 0, err
	}
	killed := time.Now()
	// The pod can forward for as long as it has its interfaces, so only their end shows that nothing is still sent to it.
	if err := errors.Join(t.remove(ctx, replicas[0].object), awaitUnplugged(ctx, replicas[0].namespace)); err != nil {
		return 0, err
	}
	seen, err = attempts.awaitCalm(ctx, time.Now())
	return max(seen.lastFailure.Sub(killed), 0), err
}
