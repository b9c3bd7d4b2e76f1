package services

import (
	"io"
	"net/netip"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"

	"sixlane.dev/sixlane/test/e2e/harness"
)

const (
	// The runtime asks for a burst of minutes, so the limit must be low for a test to use the burst up.
	limit          = "400k"
	bytesPerSecond = 400_000 / 8
)

func limited(name string, directions ...string) *corev1.Pod {
	pod := harness.NewPod(name, here)
	pod.Annotations = map[string]string{}
	for _, direction := range directions {
		pod.Annotations["kubernetes.io/"+direction+"-bandwidth"] = limit
	}
	return pod
}

func TestALimitedPodIsStillAPod(t *testing.T) {
	b := newBed(t)
	pod := harness.StartPods(t, limited("limited", "ingress", "egress"))[0]
	server := pod.Serve(t, harness.EchoPort)
	drops, atRemote := harness.WatchDrops(t, here), b.remote.Capture(t, harness.PodInterface)
	for _, family := range harness.Families {
		pod.Wire(t)(harness.Datagram(t, b.local.At(family, 9), b.remote.At(family, 9), "forged"))
	}

	b.eachPeer(t, func(t *testing.T, peer backend, family harness.Family) {
		expectEcho(t, pod.Place, peer.server.Address(family), peer.server, pod.Address(family))
		for _, service := range peer.services() {
			expectEcho(t, pod.Place, service.Address(family), peer.server, pod.Address(family))
		}
		expectEcho(t, peer.Place, server.Address(family), server, peer.Address(family))
		expectEcho(t, harness.Host(t, peer.Node()), server.Address(family), server, addressesOf(t, peer.Node(), family)...)
	})

	drops.Expect(t, harness.Drops{"ForgedSource": 2})
	harness.Equal(t, "forged packets that arrived", len(atRemote.Packets(t, func(p harness.Packet) bool { return p.DestinationPort == 9 })), 0)
}

func TestBandwidthLimits(t *testing.T) {
	b := newBed(t)
	// A pod for each trial, since each leaves a long queue behind.
	pods := harness.StartPods(t,
		limited("ingress-ipv4", "ingress"), limited("ingress-ipv6", "ingress"),
		limited("egress-ipv4", "egress"), limited("egress-ipv6", "egress"))

	for i, family := range harness.Families {
		receiver, sender := pods[i], pods[2+i]
		t.Run("ingress "+string(family), func(t *testing.T) {
			t.Parallel()
			expectLimit(t, ingressQueue(t, receiver), b.remote.Pod, receiver, family)
		})
		t.Run("egress "+string(family), func(t *testing.T) {
			t.Parallel()
			expectLimit(t, egressQueue(t, sender), sender, b.remote.Pod, family)
		})
	}
}

// queue is the interface of the node on which the bandwidth plugin has put a token bucket.
type queue struct{ netlink.Link }

func onNode[T any](t *testing.T, ask func() (T, error)) (answer T) {
	t.Helper()
	harness.Must(t, harness.Host(t, here).Do(func() (err error) {
		answer, err = ask()
		return err
	}))
	return answer
}

func linkOnNode(t *testing.T, index int) queue {
	t.Helper()
	return queue{onNode(t, func() (netlink.Link, error) { return netlink.LinkByIndex(index) })}
}

// ingressQueue is on the node's end of the pod's veth.
func ingressQueue(t *testing.T, pod harness.Pod) queue {
	t.Helper()
	return linkOnNode(t, pod.Link(t, harness.PodInterface).Attrs().ParentIndex)
}

// egressQueue is on an interface to which the veth's filter redirects.
func egressQueue(t *testing.T, pod harness.Pod) queue {
	t.Helper()
	veth := ingressQueue(t, pod)
	for _, filter := range onNode(t, func() ([]netlink.Filter, error) { return netlink.FilterList(veth, netlink.MakeHandle(0xffff, 0)) }) {
		if u32, ok := filter.(*netlink.U32); ok && u32.RedirIndex != 0 {
			return linkOnNode(t, u32.RedirIndex)
		}
	}
	t.Fatalf("nothing redirects the packets of %s", pod.Name)
	return queue{}
}

func (q queue) bucket(t *testing.T) *netlink.Tbf {
	t.Helper()
	for _, qdisc := range onNode(t, func() ([]netlink.Qdisc, error) { return netlink.QdiscList(q) }) {
		if bucket, ok := qdisc.(*netlink.Tbf); ok {
			return bucket
		}
	}
	t.Fatalf("%s has no token bucket", q.Attrs().Name)
	return nil
}

// expectLimit sends two seconds' worth more than the bucket's burst. A slow machine only makes that take longer.
func expectLimit(t *testing.T, q queue, sender, receiver harness.Pod, family harness.Family) {
	const beyondBurst = 2 * time.Second
	bucket := q.bucket(t)
	harness.Equal(t, "the bucket's rate", bucket.Rate, bytesPerSecond)
	burst := time.Duration(float64(bucket.Buffer)/netlink.TickInUsec()) * time.Microsecond
	size := int64((burst + beyondBurst).Seconds() * bytesPerSecond)

	start := time.Now()
	transfer(t, sender, receiver, family, size)
	if took := time.Since(start); took < beyondBurst {
		t.Errorf("%d bytes took %v, which is over the limit", size, took)
	}
	if queued := q.bucket(t).Statistics.Basic.Bytes; queued < uint64(size) {
		t.Errorf("%d of %d bytes passed through the queue", queued, size)
	}
}

func transfer(t *testing.T, sender, receiver harness.Pod, family harness.Family, size int64) {
	t.Helper()
	listener := receiver.ListenTCP(t, receiver.At(family, 0))
	sending := sender.Dial(t, "tcp", netip.MustParseAddrPort(listener.Addr().String()))
	receiving, err := listener.Accept()
	harness.Must(t, err)
	defer receiving.Close()

	written := make(chan error, 1)
	go func() {
		_, err := sending.Write(make([]byte, size))
		written <- err
	}()
	harness.Must(t, receiving.SetReadDeadline(time.Now().Add(harness.Patience)))
	_, err = io.CopyN(io.Discard, receiving, size)
	harness.Must(t, err)
	harness.Must(t, <-written)
}
