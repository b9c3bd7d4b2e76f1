package host

import (
	"errors"
	"fmt"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	tunDevice   = "/dev/net/tun"
	vhostDevice = "/dev/vhost-net"
	// tunFlags are VPP's, since the first queue to be opened decides for all the others.
	tunFlags = unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR | unix.IFF_MULTI_QUEUE
)

// CheckVhostNet says why VPP cannot serve tuns on this machine, if it cannot. To open a device loads its module.
func CheckVhostNet() error {
	for _, path := range []string{vhostDevice, tunDevice} {
		device, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		device.Close()
	}
	return nil
}

// AddTun makes a tun that lasts with no one attached. If the name is taken, the error is unix.EBUSY.
func AddTun(name string) error {
	queue, err := openQueue(name, unix.IFF_TUN_EXCL)
	if err != nil {
		return err
	}
	return queue.Release()
}

// FindTun says why there is no tun of some name, if there is none.
func FindTun(name string) error {
	link, err := netlink.LinkByName(name)
	if IsGone(err) || (err == nil && link.Type() != "tuntap") {
		return fmt.Errorf("the tun %s is gone, so the pod needs a restart", name)
	}
	return err
}

// TunHold is an open queue, which keeps a tun in being even while that is not persistent.
type TunHold struct{ fd int }

// HoldTun holds one that exists. Its queue gets none of the packets.
func HoldTun(name string) (TunHold, error) {
	if err := FindTun(name); err != nil { // or the kernel would make a new one
		return TunHold{}, err
	}
	hold, err := openQueue(name, 0)
	if err != nil {
		return TunHold{}, err
	}
	if err := hold.request(unix.TUNSETQUEUE, name, unix.IFF_DETACH_QUEUE); err != nil {
		return TunHold{}, errors.Join(err, hold.Release())
	}
	return hold, nil
}

// Release leaves the tun persistent, unless it has been deleted meanwhile.
func (h TunHold) Release() error {
	err := unix.IoctlSetInt(h.fd, unix.TUNSETPERSIST, 1)
	if errors.Is(err, unix.EBADFD) {
		err = nil
	}
	return errors.Join(err, unix.Close(h.fd))
}

func openQueue(name string, moreFlags uint16) (TunHold, error) {
	fd, err := unix.Open(tunDevice, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return TunHold{}, annotate(tunDevice, err)
	}
	hold := TunHold{fd}
	if err := hold.request(unix.TUNSETIFF, name, tunFlags|moreFlags); err != nil {
		return TunHold{}, errors.Join(err, unix.Close(fd))
	}
	return hold, nil
}

func (h TunHold) request(kind uint, name string, flags uint16) error {
	request, err := unix.NewIfreq(name)
	if err == nil {
		request.SetUint16(flags)
		err = unix.IoctlIfreq(h.fd, kind, request)
	}
	return annotate("tun "+name, err)
}
