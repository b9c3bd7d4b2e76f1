package controller

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/lane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/wake"
)

// shardSize is about the most addresses in one AddressSet, and so in what one pod's coming sends to a node.
const shardSize = 1000

// resolveSelectors makes one pass over the AddressSets. It tells where the Lanes' pods are only after writing their sets, so
// that no Lane is Ready before that.
func (c *controller) resolveSelectors(ctx context.Context, lanesDue wake.Signal) error {
	w := c.workloads.Read()
	legs := legsOf(w)
	lanes := lane.Cluster{Lanes: w.Lanes, Pods: w.Pods, Namespaces: w.Namespaces, Legs: legs}
	sets, err := planSets(netpol.Cluster{Policies: w.Policies, Pods: w.Pods, Namespaces: w.Namespaces, Legs: legs}, lanes, w.AddressSets, time.Now())
	err = errors.Join(err, sets.write(ctx, c.view.Save, c.view.Delete))
	if placed := place(lanes, w); !reflect.DeepEqual(c.placements.Swap(&placed), &placed) {
		lanesDue.Raise()
	}
	return err
}

func place(cluster lane.Cluster, workloads kube.Workloads) placements {
	placed, byName := placements{}, cluster.Placements()
	for _, l := range cluster.Lanes {
		placement := byName[l.Source.Name]
		placement.NoNetwork = l.Tenant() != "" && workloads.Network(l.Tenant()) == nil
		placed[l.Source] = placement
	}
	return placed
}

type setPlan struct{ save, obsolete []*v1alpha1.AddressSet }

// write goes from a set's last shard to its first, and leaves the rest of the set alone once a write has failed. When
// a set is cut anew, addresses move only to later shards, so none is ever in no shard.
func (sets setPlan) write(ctx context.Context, save, remove func(context.Context, kube.Object) error) error {
	var problems []error
	failed := map[netpol.Query]bool{}
	for _, object := range sets.save {
		if query := object.Spec; !failed[query] {
			err := save(ctx, object)
			problems, failed[query] = append(problems, err), err != nil
		}
	}
	for _, object := range sets.obsolete {
		if !failed[object.Spec] {
			problems = append(problems, remove(ctx, object))
		}
	}
	return errors.Join(problems...)
}

func planSets(cluster netpol.Cluster, lanes lane.Cluster, stored []*v1alpha1.AddressSet, now time.Time) (sets setPlan, problems error) {
	have := map[string]*v1alpha1.AddressSet{}
	for _, object := range stored {
		have[object.Name] = object
	}
	resolve, needs := cluster.Resolver(), cluster.Needs()
	lanes.AddNeeds(needs)
	for query, nodes := range needs {
		members, err := resolve(query)
		problems = errors.Join(problems, err)
		audience := map[string]string{}
		for node := range nodes {
			audience[netpol.AudienceLabel(node)] = ""
		}

		// Shards never get fewer, or a set at a boundary would be cut anew with each pod.
		count := 1
		for count*shardSize < len(members) || have[shardName(query, count)] != nil {
			count *= 2
		}
		for i, shard := range slices.Backward(cut(members, count)) {
			name := shardName(query, i)
			sets.want(have[name], &v1alpha1.AddressSet{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: audience}, Spec: query}, shard, now)
			delete(have, name)
		}
	}
	sets.obsolete = slices.Collect(maps.Values(have))
	return sets, problems
}

func shardName(query netpol.Query, shard int) string {
	identity := fmt.Appendf(nil, "%q", []string{query.Namespace, query.NamespaceSelector, query.PodSelector, query.PortName, query.Protocol})
	identity = append(identity, query.Network...)
	return fmt.Sprintf("%016x-%d", dataplane.IDOf(identity), shard)
}

func cut(members []netpol.Member, count int) [][]netpol.Member {
	shards := make([][]netpol.Member, count)
	for _, member := range members {
		i := crc32.ChecksumIEEE(member.Address.AsSlice()) % uint32(count)
		shards[i] = append(shards[i], member)
	}
	return shards
}

// want takes members in order of port.
func (sets *setPlan) want(have, want *v1alpha1.AddressSet, members []netpol.Member, now time.Time) {
	status := &want.Status
	for i, member := range members {
		if i == 0 || member.Port != members[i-1].Port {
			status.Groups = append(status.Groups, v1alpha1.AddressGroup{Port: int32(member.Port)})
		}
		group := &status.Groups[len(status.Groups)-1]
		group.Addresses = append(group.Addresses, member.Address.String())
	}
	if have != nil {
		want.ResourceVersion, status.Conditions = have.ResourceVersion, have.Status.Conditions
	}
	status.Addresses = int32(len(members))
	status.Conditions = plan.WithConditions(status.Conditions, now,
		metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonResolved})

	if have == nil || have.Spec != want.Spec || !maps.Equal(have.Labels, want.Labels) || !equality.Semantic.DeepEqual(have.Status, want.Status) {
		sets.save = append(sets.save, want.DeepCopy())
	}
}
