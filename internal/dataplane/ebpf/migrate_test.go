package ebpf

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

func TestFlowsAndCountersOfLayoutV1AreTakenOver(t *testing.T) {
	t.Parallel()
	n := newBareNode(t)
	old := filepath.Join(n.options.PinDir, "maps", "v1")
	must(t, os.MkdirAll(old, 0o700))
	pin := func(name string, spec ebpf.MapSpec) *ebpf.Map {
		m, err := ebpf.NewMap(&spec)
		must(t, err)
		t.Cleanup(func() { must(t, m.Close()) })
		must(t, m.Pin(filepath.Join(old, name)))
		return m
	}

	c, seen := ipv4.outbound(), binary.NativeEndian.AppendUint64(nil, uint64(monotonic(t)>>30))
	for name, protocol := range map[string]uint64{"flows": unix.IPPROTO_UDP, "connections": unix.IPPROTO_TCP} {
		low, high := c.from.As16(), c.to.As16()
		ports := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, c.fromPort), c.toPort)
		key := binary.NativeEndian.AppendUint64(slices.Concat(low[:], high[:], ports, make([]byte, 4)), protocol)
		must(t, pin(name, ebpf.MapSpec{Type: ebpf.LRUHash, KeySize: 48, ValueSize: 8, MaxEntries: 4096}).Put(key, seen))
	}
	drops := pin("drops", ebpf.MapSpec{Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 8, MaxEntries: 128})
	must(t, drops.Put(uint32(bpfOutcomeDROP_NO_ROUTE), []uint64{7}))

	for range 2 {
		n.stop()
		n.start()
		n.apply(usualState())
		for _, reply := range []packet{c.reply().udp(), c.reply().tcp(ack)} {
			n.send(n.fromUplink(ipv4.fromPeer(reply))).is(bpfOutcomeSTACK_TRANSLATED)
		}
		if _, err := os.Stat(old); !os.IsNotExist(err) || n.dropped()["NoRoute"] != 7 {
			t.Errorf("the old folder: %v; drops: %v", err, n.dropped())
		}
	}
}

// Layout v2 has today's learned tables, and smaller entries in those that the State fills.
func TestFlowsAndCountersOfLayoutV2AreTakenOver(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.apply(ipv4.serving(ipv4.backends(1)...))
	n.send(n.fromPod(ipv4.toService().tcp(syn))).is(bpfOutcomeTO_UNDERLAY)
	n.send(n.fromPod(between(ipv4.pod, ipv4.unrouted).udp())).is(bpfOutcomeDROP_NO_ROUTE)
	n.stop()

	old := filepath.Join(n.options.PinDir, "maps", "v2")
	must(t, os.Rename(filepath.Join(n.options.PinDir, "maps", layoutVersion), old))
	must(t, os.Remove(filepath.Join(old, bpfMapSenders)))
	senders, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 4, ValueSize: 40, MaxEntries: 8192, Flags: unix.BPF_F_NO_PREALLOC})
	must(t, err)
	must(t, errors.Join(senders.Pin(filepath.Join(old, bpfMapSenders)), senders.Close()))

	n.start()
	n.apply(ipv4.serving(ipv4.backends(1)...))
	answer := ipv4.toService().balancedTo(ipv4.backends(1)[0]).reply().tcp(synAck)
	n.send(n.fromUplink(ipv4.fromPeer(answer))).reaches(podPort, ipv4.toService().reply().tcp(synAck).forwarded())
	if _, err := os.Stat(old); !os.IsNotExist(err) || n.dropped()["NoRoute"] != 1 {
		t.Errorf("the old folder: %v; drops: %v", err, n.dropped())
	}
}
