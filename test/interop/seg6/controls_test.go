//go:build interop

package seg6

import (
	"encoding/binary"
	"errors"
	"net"
	"os/exec"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// These break one thing each, to show that what the other tests rely on is able to fail.

// It is Linux's seg6local that delivers, and nothing else in the guest.
func (b bed) testUnservedSID(t *testing.T) {
	sid := harness.DecapsulationSID(t, linux, b.family)
	b.peer.Must(t, "ip route add blackhole %s metric 1", sid)
	capture := captureTap(t)
	b.expectLoss(t)
	request := capture.Await(t, 1, harness.ICMP(layers.ICMPv4TypeEchoRequest, layers.ICMPv6TypeEchoRequest))[0]
	harness.Equal(t, "the request that reached the guest", outerHeaders(request), []header{b.plainTunnel(t).after(0)})

	b.peer.Must(t, "ip route del blackhole %s metric 1", sid)
	harness.Eventually(t, "an answer once the SID is back", b.probe)
}

// It is our End.DT4 or End.DT6 that delivers, and nothing else on the node.
func (b bed) testWrongSID(t *testing.T) {
	other := harness.Choose(b.family, harness.IPv6, harness.IPv4)
	drops := harness.WatchDrops(t, worker1)
	b.steerReplies(t, full, b.tunnel(t, worker1, other), podMTU)
	b.expectLoss(t)
	drops.Expect(t, harness.Drops{"WrongPayload": 1})
}

// The guest does verify checksums, which no veth in the lab does.
func (b bed) testBadChecksum(t *testing.T) {
	before := b.peer.checksumErrors(t)
	segment := make([]byte, 20)
	binary.BigEndian.PutUint16(segment[2:], echoPort)
	segment[12] = 5 << 4 // the header's length, in words; the checksum stays 0
	harness.Must(t, b.client.Do(func() error {
		raw, err := net.DialIP(harness.Choose(b.family, "ip4:6", "ip6:6"), nil, &net.IPAddr{IP: b.linuxPod().AsSlice()})
		if err != nil {
			return err
		}
		_, err = raw.Write(segment)
		return errors.Join(err, raw.Close())
	}))
	harness.Eventually(t, "the guest to count a bad checksum", func() error {
		if b.peer.checksumErrors(t) == before {
			return errors.New("the count is still " + before)
		}
		return nil
	})
}

// expectLoss checks that a ping is sent and gets no answer.
func (b bed) expectLoss(t *testing.T) {
	t.Helper()
	const noReply = 1
	var exit *exec.ExitError
	if err := b.probe(); !errors.As(err, &exit) || exit.ExitCode() != noReply {
		t.Fatalf("want a ping with no reply, got the error %v", err)
	}
}
