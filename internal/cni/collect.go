package cni

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// Collect ends the leases of sandboxes that went without a DEL, as all do in a reboot. A veth dies with its
// namespace, so the kernel is the witness, and neither the runtime nor the API server need be asked.
func (a *Attacher) Collect() error {
	a.settled.Lock()
	defer a.settled.Unlock()

	links, err := podLinks()
	if err != nil {
		return err
	}
	attached := map[ipam.Holder]dataplane.Attachment{}
	var gone []ipam.Holder
	for _, lease := range a.pool.Leases() {
		name := nodeapi.LinkName(lease.ContainerID, lease.Interface)
		veth, alive := links[name]
		if !alive {
			slog.Info("collecting the lease of a sandbox that is gone", "pod", lease.Pod, "addresses", lease.Addresses)
			gone = append(gone, lease.Holder)
			continue
		}
		attached[lease.Holder] = attachmentOf(lease, veth, links[afterShaperName(name)])
		delete(links, name)
		delete(links, afterShaperName(name))
	}

	a.mu.Lock()
	a.attached = attached
	a.mu.Unlock()
	// An interface with no lease has an address that we could give out again.
	return errors.Join(deleteLinks(links), a.pool.Release(gone...))
}

// RemoveAll deletes every pod's interface.
func RemoveAll() error {
	links, err := podLinks()
	return errors.Join(err, deleteLinks(links))
}

func podLinks() (map[string]netlink.Link, error) {
	all, err := host.Links()
	links := map[string]netlink.Link{}
	for _, link := range all {
		if strings.HasPrefix(link.Attrs().Name, nodeapi.LinkPrefix) {
			links[link.Attrs().Name] = link
		}
	}
	return links, err
}

func deleteLinks(links map[string]netlink.Link) (err error) {
	for name := range links {
		err = errors.Join(err, host.DeleteLink(name))
	}
	return err
}
