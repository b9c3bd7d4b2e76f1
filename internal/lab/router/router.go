// Package router gives a network namespace compressed End and End.X SIDs (RFC 9800 §4.1), on a kernel that need
// not have seg6local. Its functions act on the calling thread's namespace.
package router

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"go4.org/netipx"

	"sixlane.dev/sixlane/internal/lab/tcx"
)

const csidBits = 16

// Router is one router's SIDs.
type Router struct {
	// Block is a /16, /32, /48 or /64.
	Block netip.Prefix
	// Number follows the block in each of its SIDs.
	Number uint16
	// KernelEnd is the address on its loopback at which the kernel serves a plain End.
	KernelEnd netip.Addr
}

// Locator holds all of the router's compressed SIDs.
func (r Router) Locator() netip.Prefix { return netip.PrefixFrom(r.End(), r.Block.Bits()+csidBits) }

// End is the router's compressed End SID, also called uN.
func (r Router) End() netip.Addr { return r.sid(0) }

// EndX is the router's compressed End.X SID towards the router of that number.
func (r Router) EndX(neighbour uint16) netip.Addr { return r.sid(firstFunction + neighbour) }

func (r Router) sid(function uint16) netip.Addr {
	sid := r.Block.Masked().Addr().As16()
	binary.BigEndian.PutUint32(sid[r.Block.Bits()/8:], uint32(r.Number)<<csidBits|uint32(function))
	return netip.AddrFrom16(sid)
}

// Serve serves the SIDs to packets from every interface that exists, and puts the locator on the loopback for the IGP
// to advertise. It may be repeated, for a new interface or another block. Each End.X also needs an Adjacency.
func (r Router) Serve() error {
	if err := reserveMarks(); err != nil {
		return fmt.Errorf("adding the routing rules of End.X: %w", err)
	}
	return r.ServeEnd()
}

// ServeEnd is Serve for a router that has no use for End.X, whose routing rules slow every packet that it forwards.
func (r Router) ServeEnd() error {
	program, err := r.load()
	if err != nil {
		return fmt.Errorf("loading the router's program: %w", err)
	}
	defer program.Close()
	devices, err := netlink.LinkList()
	if err != nil {
		return err
	}
	for _, device := range devices {
		attributes := device.Attrs()
		if attributes.Flags&net.FlagLoopback != 0 {
			err = r.holdLocator(device)
		} else {
			err = tcx.Ingress(attributes.Index).Append(program)
		}
		if err != nil {
			return fmt.Errorf("serving %s on %s: %w", r.Locator(), attributes.Name, err)
		}
	}
	return nil
}

func (r Router) load() (*ebpf.Program, error) {
	spec, err := loadBpf()
	if err != nil {
		return nil, err
	}
	var variables bpfVariableSpecs
	if err := spec.Assign(&variables); err != nil {
		return nil, err
	}
	if err := errors.Join(
		variables.Locator.Set(r.End().As16()), variables.LocatorMask.Set(maskOf(r.Locator())),
		variables.BlockMask.Set(maskOf(r.Block)), variables.KernelEnd.Set(r.KernelEnd.As16()),
	); err != nil {
		return nil, err
	}
	var programs bpfPrograms
	err = spec.LoadAndAssign(&programs, nil)
	return programs.LabSids, err
}

func maskOf(prefix netip.Prefix) [16]byte { return [16]byte(net.CIDRMask(prefix.Bits(), 128)) }

// holdLocator also has the End SID answer ping. A loopback's only subnets are locators, so any other is an old one.
func (r Router) holdLocator(loopback netlink.Link) error {
	held, err := netlink.AddrList(loopback, netlink.FAMILY_V6)
	if err != nil {
		return err
	}
	for _, address := range held {
		switch prefix, _ := netipx.FromStdIPNet(address.IPNet); {
		case prefix == r.Locator():
			return nil // writing it again would stir up the IGP
		case !prefix.IsSingleIP():
			if err := netlink.AddrDel(loopback, &address); err != nil {
				return err
			}
		}
	}
	return netlink.AddrAdd(loopback, &netlink.Addr{IPNet: netipx.PrefixIPNet(r.Locator())})
}
