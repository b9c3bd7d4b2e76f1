package vpp

import (
	"net"
	"regexp"
	"strings"
	"testing"

	gomemif "go.fd.io/govpp/extras/gomemif/memif"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/dataplane/suite"
	"sixlane.dev/sixlane/internal/testenv"
)

// withMemif gives Blue's A one, beside a B that has a kernel interface.
func withMemif(n node, memif dataplane.Memif) (dataplane.State, *suite.Port) {
	a := n.A[suite.Blue]
	a.End.Memif = &memif
	state := n.Usual()
	testenv.Must(n, n.Plane.Apply(state))
	return state, a
}

func expectBothWays(n node) {
	n.Helper()
	p := suite.Flow(ipv6.A, ipv6.B, 80)
	n.Expect(n.A[suite.Blue], p, n.B[suite.Blue], p)
	n.Expect(n.B[suite.Blue], p.Reply(), n.A[suite.Blue], p.Reply())
}

func TestOnlyItsOwnPodCanOpenAMemif(t *testing.T) {
	n := newNode(t, setup{})
	_, a := withMemif(n, dataplane.Memif{})
	open := func() error {
		conn, err := net.Dial("unixpacket", "@"+a.End.Name)
		if err == nil {
			err = conn.Close()
		}
		return err
	}
	wantError(t, open(), "connection refused")
	wantError(t, inPod(n.B[suite.Blue].End, open), "connection refused")
	testenv.Must(t, inPod(a.End, open))
}

func TestVPPDialsAPodThatListensWithItsQueues(t *testing.T) {
	n, pod := newNode(t, setup{}), newProcess(t, setup{})
	t.Run("in the pod", func(in *testing.T) {
		n.A[suite.Blue].Namespace.Enter(in)
		pod.start(in)
	})
	for _, command := range []string{
		"create memif socket id 1 filename abstract:eth0", "create interface memif socket-id 1 id 0 master mode ip", "set interface state memif1/0 up",
		"set interface ip address memif1/0 fd44:1::11/128", "ip route add ::/0 via memif1/0",
	} {
		pod.cli(t, command)
	}
	withMemif(n, dataplane.Memif{L3: true, PodListens: true, RxQueues: 3, TxQueues: 2, QueueSize: 128})
	testenv.Eventually(t, "the pod is answered", func() bool { return strings.Contains(pod.cli(t, "ping 100::1 repeat 1 interval 0.1"), "1 received") })

	shown := pod.cli(t, "show memif")
	for _, want := range []string{"num-s2m-rings 3 num-m2s-rings 2", "ring-size 128"} {
		if !strings.Contains(shown, want) {
			t.Errorf("the pod's memif lacks %q:\n%s", want, shown)
		}
	}
	if own := n.cli(t, "show memif"); strings.Contains(own, "zero-copy") {
		t.Errorf("the pod can see VPP's buffers:\n%s", own)
	}
}

func TestAClientWithOtherQueuesIsTold(t *testing.T) {
	n := newNode(t, setup{})
	state, a := withMemif(n, dataplane.Memif{L3: true, TxQueues: 2, QueueSize: 256})
	for queues, want := range map[gomemif.MemoryConfig]string{
		{NumQueuePairs: 2, Log2RingSize: 8}: "",
		{NumQueuePairs: 1, Log2RingSize: 8}: "1 queues of 256",
		{NumQueuePairs: 2, Log2RingSize: 6}: "2 queues of 64",
	} {
		p := newPeer(n.Node, a, a.End, queues)
		n.Plane.Distrust()
		testenv.Must(t, n.Plane.Apply(state))
		told := n.Plane.Shortfalls()
		if (want == "") != (len(told) == 0) || (want != "" && (told[0].Name != a.Pod || !strings.Contains(told[0].Message, want))) {
			t.Errorf("for %+v got %+v", queues, told)
		}
		p.close()
	}
}

func TestAMemifOutlivesTheAgentAndTakesTheMode(t *testing.T) {
	for mode, other := range map[config.VPPMode]config.VPPMode{config.ModeInterrupt: config.ModePolling, config.ModePolling: config.ModeInterrupt} {
		t.Run(string(mode), func(t *testing.T) {
			n := newNode(t, setup{mode: mode})
			state, a := withMemif(n, dataplane.Memif{L3: true})
			defer newPeer(n.Node, a, a.End, gomemif.MemoryConfig{Log2RingSize: 8}).close()
			testenv.Eventually(t, "every queue has the mode", func() bool {
				select {
				case <-n.changed:
					testenv.Must(t, n.Plane.Apply(state))
				default:
				}
				queues := n.cli(t, "show interface rx-placement")
				return regexp.MustCompile(`memif\S+ queue 0`).MatchString(queues) && !strings.Contains(queues, string(other))
			})

			n.Restart()
			expectBothWays(n)
			withMemif(n, *a.End.Memif)
			expectBothWays(n)
		})
	}
}
