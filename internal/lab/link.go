package lab

import (
	"fmt"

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
	return "", fmt.Errorf("a link cannot be %q: choose up, down, drop or delay MS", text)
}

// SetLink changes the link between two hosts, and a node's VPP's with it. Only routers and switches are touched: a node sees just the effect.
func (l *Lab) SetLink(a, b string, state LinkState) error {
	if _, err := ParseLinkState(string(state)); err != nil {
		return err
	}
	cable, err := l.Topology.Link(a, b)
	if err != nil {
		return err
	}
	ports := []topology.Port{cable.B}
	if cable.Metric != 0 {
		// The kernel may take a second to report a lost carrier, which would slow one of the two routers. And IS-IS
		// reads a packet socket, which sees a frame before any program at its own end can drop it.
		ports = append(ports, cable.A)
	}
	if _, err := l.node(cable.A.Host); err == nil {
		ports = append(ports, l.Topology.VPPLinkOf(cable.A.Host).B)
	}
	if err := l.setLoss(ports, state == LinkDrop); err != nil {
		return err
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
