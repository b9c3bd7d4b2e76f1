package bench

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// chainGateway is the first address of chainObject's range, which the last hop of a new chain has.
var chainGateway = netip.MustParseAddrPort("172.16.1.1:7000")

// chainTrial is a chain in a lab, with its client on worker1 and its gateway on master. It starts with no firewall.
// Its name leads those of its pods and hops, so that no trial meets what is left of another.
type chainTrial struct {
	lab             *lab.Lab
	api             client.Client
	name            string
	client, gateway namespace
	closers
}

// closer makes a function an io.Closer.
type closer func() error

func (c closer) Close() error { return c() }

func withChainTrial(ctx context.Context, l *lab.Lab, name string, use func(*chainTrial) error) (err error) {
	t := &chainTrial{lab: l, name: name}
	defer func() { err = errors.Join(err, t.Close()) }()
	if t.api, err = newAPIClient(ctx, l); err != nil {
		return err
	}
	if err := t.api.Create(ctx, t.object()); err != nil {
		return err
	}
	t.add(closer(func() error { return t.remove(ctx, t.object()) }))
	clientPod := podObject(name+"-client", "client")
	clientPod.Annotations = map[string]string{v1alpha1.AnnotationChains: name + "@" + linkOut}
	if t.client, err = t.run(ctx, clientPod, topology.Worker1); err != nil {
		return err
	}
	if t.gateway, err = t.run(ctx, podObject(name+"-gateway", name+"-gateway"), topology.Master); err != nil {
		return err
	}
	if err := t.gateway.do(t.listen); err != nil {
		return err
	}
	return use(t)
}

func (t *chainTrial) firewallHop() string { return t.name + "-firewall" }

func (t *chainTrial) object() *v1alpha1.ServiceChain {
	return chainObject(t.name, t.firewallHop(), t.name+"-gateway")
}

func (t *chainTrial) remove(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(t.api.Delete(ctx, object, client.GracePeriodSeconds(0)))
}

// run starts a pod that lasts no longer than the trial.
func (t *chainTrial) run(ctx context.Context, pod *corev1.Pod, node string) (namespace, error) {
	if err := runIdlePod(ctx, t.api, pod, node); err != nil {
		return namespace{}, err
	}
	t.add(closer(func() error { return t.remove(ctx, pod) }))
	return t.enter(pod)
}

func (t *chainTrial) enter(pod *corev1.Pod) (namespace, error) {
	path, err := t.lab.NetworkNamespace("pod/" + pod.Name)
	if err != nil {
		return namespace{}, err
	}
	file, err := os.Open(path)
	if err == nil {
		t.add(file)
	}
	return namespace{file}, err
}

func (t *chainTrial) listen() error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: int(chainGateway.Port())})
	if err != nil {
		return err
	}
	t.add(listener)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			connection.Close()
		}
	}()
	return nil
}

func (t *chainTrial) dial(ctx context.Context) *dialing {
	return startDialing(ctx, t.client, linkOut, chainGateway)
}

// awaitUnplugged returns once some pods have no interface on a chain.
func awaitUnplugged(ctx context.Context, pods ...namespace) error {
	isPlugged := func(link netlink.Link) bool { return link.Attrs().Name == linkIn || link.Attrs().Name == linkOut }
	return await(ctx, "the chain's interfaces to go", podPatience, func() (bool, error) {
		for _, pod := range pods {
			var links []netlink.Link
			if err := pod.do(func() (err error) { links, err = host.Links(); return err }); err != nil || slices.ContainsFunc(links, isPlugged) {
				return false, err
			}
		}
		return true, nil
	})
}
