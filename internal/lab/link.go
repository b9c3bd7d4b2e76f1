package lab

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"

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
	return "", fmt.Errorf("a link cannot be %q: choose up, down or drop", text)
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

func setLoss(device netlink.Link, lossy bool) error {
	for _, hook := range []ebpf.AttachType{ebpf.AttachTCXIngress, ebpf.AttachTCXEgress} {
		err := detachDroppers(device.Attrs().Index, hook)
		if err == nil && lossy {
			err = attachDropper(device.Attrs().Index, hook)
		}
		if err != nil {
			return fmt.Errorf("setting the loss on %s: %w", device.Attrs().Name, err)
		}
	}
	return nil
}

// attachDropper makes no bpf_link, so that the program stays when this process ends.
func attachDropper(device int, hook ebpf.AttachType) error {
	const tcxDrop = 2
	dropper, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: dropperName, Type: ebpf.SchedCLS,
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, tcxDrop), asm.Return()},
	})
	if err != nil {
		return err
	}
	defer dropper.Close()
	return link.RawAttachProgram(link.RawAttachProgramOptions{Target: device, Program: dropper, Attach: hook, Anchor: link.Head()})
}

func detachDroppers(device int, hook ebpf.AttachType) error {
	attached, err := link.QueryPrograms(link.QueryOptions{Target: device, Attach: hook})
	if err != nil {
		return err
	}
	for _, entry := range attached.Programs {
		program, err := ebpf.NewProgramFromID(entry.ID)
		if err != nil {
			return err
		}
		info, err := program.Info()
		if err == nil && info.Name == dropperName {
			err = link.RawDetachProgram(link.RawDetachProgramOptions{Target: device, Program: program, Attach: hook})
		}
		if err := errors.Join(err, program.Close()); err != nil {
			return err
		}
	}
	return nil
}
