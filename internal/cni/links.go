package cni

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

var errNameTaken = errors.New("the sandbox already has an interface of that name")

func afterShaperName(veth string) string { return veth + "s" }

// createLinks makes the veth, with the node's end up and the pod's end down.
//
// Both ends get the same MAC, and ARP is off. The pod then addresses every frame to its own MAC, which is right,
// and there is no neighbour to resolve, to wait for or to lose. Only on a chain of Ethernet does the pod keep its ARP.
func createLinks(lease ipam.Lease, mac net.HardwareAddr, netns *os.File, terms Terms) (dataplane.Attachment, error) {
	mtu, bigGSO := terms.sizesOf(lease)
	if lease.Plug != nil {
		mac = lease.Plug.MAC[:]
	} else if mac == nil {
		mac = make(net.HardwareAddr, 6)
		rand.Read(mac)
		mac[0] = 0x02 // local, unicast
	}

	veth := netlink.NewVeth(netlink.LinkAttrs{Name: nodeapi.LinkName(lease.ContainerID, lease.Interface), MTU: mtu, HardwareAddr: mac})
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = lease.Interface, mac, netlink.NsFd(netns.Fd())
	if lease.Tun {
		err := addTun(lease, veth, netns)
		return attachmentOf(lease, veth, nil), err
	}
	if err := addSilentLink(veth); errors.Is(err, unix.EEXIST) {
		return dataplane.Attachment{}, errNameTaken
	} else if err != nil {
		return dataplane.Attachment{}, err
	}
	if lease.Plug != nil && lease.Plug.IsPlain() {
		return attachmentOf(lease, veth, nil), host.TurnOffloadsOff(veth.Name)
	}
	if bigGSO != 0 {
		if err := host.InNamespace(netns, func() error { return host.AllowBigGSO(lease.Interface, bigGSO) }); err != nil {
			return dataplane.Attachment{}, err
		}
	}
	if !lease.LimitsEgress {
		return attachmentOf(lease, veth, nil), nil
	}

	// The bandwidth plugin takes what the pod sends to a queue, and the kernel brings it back past every hook on the
	// veth. A macvlan on top catches it there, and gives the data plane a second hook.
	afterShaper := &netlink.Macvlan{
		LinkAttrs: netlink.LinkAttrs{Name: afterShaperName(veth.Name), ParentIndex: veth.Index},
		Mode:      netlink.MACVLAN_MODE_PASSTHRU,
	}
	err := addSilentLink(afterShaper)
	return attachmentOf(lease, veth, afterShaper), err
}

// addSilentLink adds an interface on which the node's own stack has nothing to say, and brings it up.
func addSilentLink(link netlink.Link) error {
	if err := netlink.LinkAdd(link); err != nil {
		return err
	}
	return errors.Join(host.SetIPv6(link.Attrs().Name, "disable_ipv6", "1"), netlink.LinkSetARPOff(link), netlink.LinkSetUp(link))
}

// attachmentOf describes a lease's interfaces. afterShaper may be nil.
func attachmentOf(lease ipam.Lease, veth, afterShaper netlink.Link) dataplane.Attachment {
	attachment := dataplane.Attachment{
		Leg: dataplane.Leg{Pod: lease.Pod}, Addresses: lease.Addresses, Link: interfaceOf(veth), Shaped: lease.LimitsIngress,
		End: dataplane.PodEnd{Netns: lease.Netns, Name: lease.Interface, Memif: lease.Memif, Tun: lease.Tun},
	}
	if t := lease.Tenant; t != nil {
		attachment.Tenant, attachment.Network, attachment.Announces = t.Network, dataplane.Network(t.Number), len(t.Announced) > 0
	}
	copy(attachment.MAC[:], veth.Attrs().HardwareAddr)
	if afterShaper != nil {
		attachment.AfterShaper = interfaceOf(afterShaper)
	}
	return attachment
}

func interfaceOf(link netlink.Link) dataplane.Interface {
	return dataplane.Interface{Name: link.Attrs().Name, Index: link.Attrs().Index}
}

func checkLinks(lease ipam.Lease) (attachment dataplane.Attachment, mtu int, err error) {
	veth, err := linkThatIsUp(nodeapi.LinkName(lease.ContainerID, lease.Interface))
	if err != nil {
		return attachment, 0, fmt.Errorf("on the node: %w", err)
	}
	return attachmentOf(lease, veth, nil), veth.Attrs().MTU, nil
}

func linkThatIsUp(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, fmt.Errorf("interface %s: %w", name, err)
	}
	if link.Attrs().Flags&net.FlagUp == 0 {
		return nil, fmt.Errorf("interface %s is down", name)
	}
	return link, nil
}
