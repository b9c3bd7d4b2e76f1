package ebpf

import (
	"bytes"
	"fmt"
	"testing"

	"sixlane.dev/sixlane/internal/testenv"
)

func TestAFlowsWayOutIsRememberedButFollowsTheKernel(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		sent, w := f.outbound().udp(), n.wire()
		testenv.Eventually(t, "the program to address a frame itself", func() bool {
			n.run(n.fromPod(sent))
			return bytes.HasPrefix(n.run(n.fromPod(sent)).frame, toGateway)
		})
		burstGoesTo := func(mac byte) bool {
			all := true
			for range 200 {
				_, err := w.pod.Write(sent.frame(podPort.mac))
				must(t, err)
				frame, err := awaitEnding(w.underlay, sent.forwarded().bytes())
				must(t, err)
				all = all && bytes.HasPrefix(frame, patched(toGateway, 5, mac))
			}
			return all
		}
		if !burstGoesTo(0x99) {
			t.Error("a frame left with other addresses than the gateway's and the uplink's")
		}

		testenv.IP(t, fmt.Sprintf("neighbour replace fe80::77 dev uplink lladdr 02:99:99:99:99:77\nroute add %s via fe80::77 dev uplink", peerNode))
		testenv.Eventually(t, "the flow to follow a new route", func() bool { return burstGoesTo(0x77) })
		testenv.IP(t, "neighbour replace fe80::77 dev uplink lladdr 02:99:99:99:99:78")
		testenv.Eventually(t, "the flow to follow a new MAC", func() bool { return burstGoesTo(0x78) })
		testenv.IP(t, fmt.Sprint("route delete ", peerNode))
		testenv.Eventually(t, "the flow to return", func() bool { return burstGoesTo(0x99) })
	})
}
