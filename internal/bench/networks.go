package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const (
	manyNetworks = 1_000
	// networksInUse is as many as one pod can join.
	networksInUse = 32
)

// The figures of testManyNetworks have these after its name. Each is a growth.
const (
	idleEntries = "-entries"
	idleMemory  = "-memory"
	busyEntries = "-entries-in-use"
)

// networkObject returns one of many Networks, which all have the same ranges.
func networkObject(number int) *v1alpha1.Network {
	return &v1alpha1.Network{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenant-", number)},
		Spec:       v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{"192.168.0.0/16", "fd00:b::/56"}},
	}
}

func tenantPod(name string, networks string) *corev1.Pod {
	pod := podObject(name, measuredApp)
	pod.Annotations = map[string]string{v1alpha1.AnnotationNetworks: networks}
	return pod
}

// burden is what worker1, which has no tenant's pod, holds. busyEntries are those of worker2, which has.
type burden struct {
	entries, busyEntries int
	resident             []float64
}

func weighBurden(ctx context.Context, l *lab.Lab) (b burden, err error) {
	agent, err := agentProcess(l, topology.Worker1)
	if err != nil {
		return burden{}, err
	}
	var idleErr, busyErr error
	b.resident, err = sampleResident(ctx, agent)
	b.entries, idleErr = countAllEntries(l, topology.Worker1)
	b.busyEntries, busyErr = countAllEntries(l, topology.Worker2)
	return b, errors.Join(err, idleErr, busyErr)
}

// measureManyNetworks finds what Networks cost a node that has no pod on them. They stay for the lab's later tests.
func measureManyNetworks(ctx context.Context, l *lab.Lab) ([]series, error) {
	before, err := weighBurden(ctx, l)
	if err != nil {
		return nil, err
	}
	if err := populateNetworks(ctx, l, topology.Master, topology.Worker2); err != nil {
		return nil, err
	}
	after, err := weighBurden(ctx, l)
	if err != nil {
		return nil, err
	}
	// The count must be able to see a network, or its zero would say nothing.
	busy := after.busyEntries - before.busyEntries
	if busy < networksInUse {
		return nil, fmt.Errorf("%s is on %d networks, and has only %d more entries", topology.Worker2, networksInUse, busy)
	}
	base := median(before.resident)
	for i := range after.resident {
		after.resident[i] -= base
	}
	return []series{
		{testManyNetworks + idleEntries, "entries", []float64{float64(after.entries - before.entries)}},
		{testManyNetworks + idleMemory, "MB", after.resident},
		{testManyNetworks + busyEntries, "entries", []float64{float64(busy)}},
	}, nil
}

// populateNetworks creates manyNetworks, and on each of the nodes a pod that joins networksInUse of them.
func populateNetworks(ctx context.Context, l *lab.Lab, nodes ...string) error {
	api, err := newAPIClient(ctx, l)
	if err != nil {
		return err
	}
	if err := writeAll(ctx, manyNetworks, func(i int) error { return api.Create(ctx, networkObject(i)) }); err != nil {
		return annotate("creating Networks", err)
	}
	if err := awaitNetworks(ctx, api); err != nil {
		return err
	}
	var joined []string
	for i := range networksInUse {
		joined = append(joined, networkObject(i).Name)
	}
	return writeAll(ctx, len(nodes), func(i int) error {
		return runIdlePod(ctx, api, tenantPod("on-"+nodes[i], strings.Join(joined, ", ")), nodes[i])
	})
}

func awaitNetworks(ctx context.Context, api client.Client) error {
	isUnready := func(n v1alpha1.Network) bool {
		return !meta.IsStatusConditionTrue(n.Status.Conditions, v1alpha1.ConditionReady)
	}
	return await(ctx, "every Network to be ready", loadPatience, func() (bool, error) {
		var networks v1alpha1.NetworkList
		err := api.List(ctx, &networks)
		return !slices.ContainsFunc(networks.Items, isUnready), err
	})
}
