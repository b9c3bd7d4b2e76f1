package lab

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/tcx"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// LinkState is what a link does with packets.
type LinkState string

const (
	LinkUp   LinkState = "up"   // carries them
	LinkDown LinkState = "down" // has no carrier, as if unplugged
	LinkDrop LinkState = "drop" // has a carrier, and silently loses them in both directions
)

// ParseLinkState reads "up", "down" or "drop".
func ParseLinkState(text string) (LinkState, error) {
	switch state := LinkState(text); state {
	case LinkUp, LinkDown, LinkDrop:
		return state, nil
	}
	return "", fmt.Errorf("a link cannot be %q: choose up, down, drop or delay MS", text)
}

// SetLink changes the link between two hosts. Only routers and switches are touched: a node sees just the effect.
func (l *Lab) SetLink(a, b string, state LinkState) error {
	if _, err := ParseLinkState(string(state)); err != nil {
		return err
	}
	cable, err := l.Topology.Link(a, b)
	if err != nil {
		return err
	}
	if err := l.onDevice(cable.B, func(device netlink.Link) error { return setLoss(device, state == LinkDrop) }); err != nil {
		return err
	}
	ports := []topology.Port{cable.B}
	if cable.Metric != 0 {
		// The kernel may take a second to report a lost carrier, which would slow one of the two routers.
		ports = append(ports, cable.A)
	}
	return inParallel(ports, func(port topology.Port) error {
		if state == LinkDown {
			return l.onDevice(port, netlink.LinkSetDown)
		}
		return l.raisePort(port)
	})
}

func (l *Lab) onDevice(port topology.Port, do func(netlink.Link) error) error {
	return l.inHost(port.Host, func() error {
		device, err := netlink.LinkByName(port.Interface)
		if err != nil {
			return fmt.Errorf("finding %s: %w", port.Interface, err)
		}
		return do(device)
	})
}

const dropperName = "lab_drop"

// setLoss cuts both directions at the same instant, although each attachment takes milliseconds: the program lets
// packets pass until it is given its verdict.
func setLoss(device netlink.Link, lossy bool) error {
	const tcxNext, tcxDrop = int32(-1), int32(2)
	hooks := []tcx.Hook{tcx.Ingress(device.Attrs().Index), tcx.Egress(device.Attrs().Index)}
	if !lossy {
		return errors.Join(hooks[0].Detach(dropperName), hooks[1].Detach(dropperName))
	}
	dropping, err := hooks[0].Has(dropperName)
	if err != nil {
		return err
	}
	first := tcxNext
	if dropping {
		first = tcxDrop
	}
	verdict, err := ebpf.NewMap(&ebpf.MapSpec{
		Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1, Contents: []ebpf.MapKV{{Key: uint32(0), Value: first}},
	})
	if err != nil {
		return fmt.Errorf("making the map that drops: %w", err)
	}
	defer verdict.Close()
	dropper, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: dropperName, Type: ebpf.SchedCLS,
		Instructions: asm.Instructions{asm.LoadMapValue(asm.R1, verdict.FD(), 0), asm.LoadMem(asm.R0, asm.R1, 0, asm.Word), asm.Return()},
	})
	if err != nil {
		return fmt.Errorf("loading the program that drops: %w", err)
	}
	defer dropper.Close()
	return errors.Join(hooks[0].Prepend(dropper), hooks[1].Prepend(dropper), verdict.Put(uint32(0), tcxDrop))
}
