package memif

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// A Network's gateways, which the stack finds by ARP and neighbour discovery.
var ipv4Gateway, ipv6Gateway = net.ParseIP("169.254.1.1"), net.ParseIP("fe80::1")

// stack is a network namespace with one tap or tun device, which is a copy of the pod's placeholder.
type stack struct {
	namespace netns.NsHandle
	device    *os.File
}

func newStack(options Options) (*stack, error) {
	var placeholder netlink.Link
	var addresses []netlink.Addr
	if err := options.Enter(func() (err error) {
		if placeholder, err = netlink.LinkByName(options.Interface); err == nil {
			addresses, err = netlink.AddrList(placeholder, netlink.FAMILY_ALL)
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("reading the pod's interface %s: %w", options.Interface, err)
	}
	s, built := &stack{namespace: netns.None()}, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		built <- s.build(placeholder.Attrs(), addresses, options.L3)
	}()
	if err := <-built; err != nil {
		return nil, errors.Join(fmt.Errorf("making a stack for %s: %w", options.Interface, err), s.close())
	}
	return s, nil
}

// build leaves the calling thread in the new namespace.
func (s *stack) build(placeholder *netlink.LinkAttrs, addresses []netlink.Addr, l3 bool) (err error) {
	if s.namespace, err = netns.New(); err != nil {
		return err
	}
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/default/accept_dad", []byte("0"), 0); err != nil {
		return err
	}
	device := &netlink.Tuntap{
		LinkAttrs: netlink.LinkAttrs{Name: placeholder.Name},
		Mode:      netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI, Queues: 1, NonPersist: true,
	}
	if l3 {
		device.Mode = netlink.TUNTAP_MODE_TUN
	}
	if err := netlink.LinkAdd(device); err != nil {
		return err
	}
	s.device = device.Fds[0]
	if !l3 {
		err = netlink.LinkSetHardwareAddr(device, placeholder.HardwareAddr)
	}
	err = errors.Join(err, netlink.LinkSetMTU(device, placeholder.MTU), netlink.LinkSetUp(device))
	for _, address := range addresses {
		if address.IP.IsGlobalUnicast() {
			err = errors.Join(err, giveAddress(device, address.IPNet))
		}
	}
	return err
}

func giveAddress(device netlink.Link, address *net.IPNet) error {
	if err := netlink.AddrAdd(device, &netlink.Addr{IPNet: address}); err != nil {
		return err
	}
	route := netlink.Route{LinkIndex: device.Attrs().Index, Gw: ipv6Gateway}
	if address.IP.To4() != nil {
		route.Gw, route.Flags = ipv4Gateway, unix.RTNH_F_ONLINK
	}
	return netlink.RouteReplace(&route)
}

func (s *stack) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), s.namespace) }

func (s *stack) close() (err error) {
	if s.device != nil {
		err = s.device.Close()
	}
	if s.namespace.IsOpen() {
		err = errors.Join(err, s.namespace.Close())
	}
	return err
}
