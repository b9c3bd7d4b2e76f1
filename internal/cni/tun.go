package cni

import (
	"errors"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// givesTun decides for a new kernel interface on a network. The bandwidth plugin can limit only a veth.
func (t Terms) givesTun(network string, limited bool) (bool, error) {
	if _, onVPP := t.VPPMTUs[network]; !onVPP || limited || t.WantsTuns == nil {
		return false, nil
	}
	return t.WantsTuns()
}

// addTun gives a pod a tun, and a veth that only witnesses that the sandbox lives. That has the same name at both ends.
func addTun(lease ipam.Lease, veth *netlink.Veth, netns *os.File) error {
	if err := host.InNamespace(netns, func() error { return host.AddTun(lease.Interface) }); errors.Is(err, unix.EBUSY) {
		return errNameTaken
	} else if err != nil {
		return err
	}
	veth.PeerName = veth.Name
	err := host.InNamespace(netns, func() error {
		link, err := netlink.LinkByName(lease.Interface)
		if err != nil {
			return err
		}
		// VPP brings it up before configurePod has had its say.
		return errors.Join(netlink.LinkSetMTU(link, veth.MTU), host.SetIPv6(lease.Interface, "disable_ipv6", "1"))
	})
	if err == nil {
		err = addSilentLink(veth)
	}
	if err != nil {
		return errors.Join(err, host.InNamespace(netns, func() error { return host.DeleteLink(lease.Interface) }))
	}
	return nil
}

// removeTun goes by the witness, since the path may lead to another sandbox by now, or the name have been another's all along.
func removeTun(lease ipam.Lease) (err error) {
	netns, gone := os.Open(lease.Netns)
	if gone != nil {
		return nil // the tun goes with its namespace
	}
	defer netns.Close()
	witness := nodeapi.LinkName(lease.ContainerID, lease.Interface)
	_ = host.InNamespace(netns, func() error { // which fails if only the mount point is left
		if _, absent := netlink.LinkByName(witness); absent == nil {
			// In this order, the data plane takes the pod to have gone, and not to have lost its tun.
			err = errors.Join(host.DeleteLink(witness), host.DeleteLink(lease.Interface))
		}
		return nil
	})
	return err
}
