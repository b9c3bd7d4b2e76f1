package edge

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
)

// CustomerPort is the interface that belongs in the customer's network namespace.
const CustomerPort = "vpn0"

const underlayMTU = 1500

// ports are tun devices, which go when the process does.
type ports struct{ customer, core *os.File }

func openPorts(locator netip.Prefix) (ports, error) {
	customer, err := openTun(CustomerPort, underlayMTU-ipv6Header)
	if err != nil {
		return ports{}, err
	}
	core, err := openTun("sids", underlayMTU)
	if err != nil {
		return ports{}, err
	}
	if err := netlink.RouteAdd(&netlink.Route{LinkIndex: core.Index, Dst: netipx.PrefixIPNet(locator)}); err != nil {
		return ports{}, fmt.Errorf("routing %s: %w", locator, err)
	}
	return ports{customer.Fds[0], core.Fds[0]}, nil
}

func openTun(name string, mtu int) (*netlink.Tuntap, error) {
	tun := &netlink.Tuntap{
		LinkAttrs: netlink.LinkAttrs{Name: name},
		Mode:      netlink.TUNTAP_MODE_TUN, Flags: netlink.TUNTAP_NO_PI, Queues: 1, NonPersist: true,
	}
	err := netlink.LinkAdd(tun)
	if err == nil {
		err = errors.Join(netlink.LinkSetMTU(tun, mtu), netlink.LinkSetUp(tun))
	}
	if err != nil {
		return nil, fmt.Errorf("making tun %s: %w", name, err)
	}
	return tun, nil
}

// relay passes on what the behaviour makes of each packet, unless that is nil.
func relay(from, to *os.File, behavior func(packet []byte) []byte) error {
	buffer := make([]byte, math.MaxUint16)
	for {
		length, err := from.Read(buffer)
		if err != nil {
			return err
		}
		if packet := behavior(buffer[:length]); packet != nil {
			if _, err := to.Write(packet); err != nil {
				slog.Warn("dropped a packet", "cause", err) // as when the customer has its port down
			}
		}
	}
}
