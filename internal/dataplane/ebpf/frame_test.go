package ebpf

import (
	"errors"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/testenv"
)

// A veth never does this, but a driver may put as little as the Ethernet header where programs can reach it directly.
func TestHeadersInPagesAreReadAndWritten(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		out, in := f.outbound().tcp(syn), f.inbound().tcp(syn)
		// A test run insists on the first IP header, but the one in a tunnel can lie anywhere.
		for linear := uint32(ethernetLength + 40); linear <= 140; linear += 5 {
			split := func(a arrival) arrival {
				a.context.LinearLength = min(linear, uint32(len(a.frame)))
				if _, err := a.program.Run(&ebpf.RunOptions{Data: a.frame, Context: a.context}); errors.Is(err, unix.EINVAL) {
					testenv.Unavailable(t, "this kernel cannot run a program on a frame that is in pages")
				}
				return a
			}
			n.send(split(n.fromPod(out))).entersUnderlayAs(f.toPeer(out.forwarded()))
			n.send(split(n.fromUplink(f.fromPeer(in)))).reaches(podPort, in.forwarded())
		}
	})
}
