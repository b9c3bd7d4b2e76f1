// Package delay holds back what an interface sends, on a kernel that need not have netem.
//
//	the stack ─► interface's egress hook ─► tap ─► Line.Run ─► tap's ingress hook ─► interface
//
// The interface itself does not change, and a capture on it sees each frame once, as it leaves.
package delay

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/tcx"
)

const programName = "lab_delay"

// Open leads all that an interface of the calling thread's network namespace sends into a new Line. Once the process
// has ended, the interface sends nothing until Bypass.
func Open(device netlink.Link) (*Line, error) {
	index := device.Attrs().Index
	name := fmt.Sprintf("delay%d", index)
	fd, err := openTap(name)
	if err != nil {
		return nil, fmt.Errorf("making tap %s: %w", name, err)
	}
	tap, err := raiseTap(name)
	if err == nil {
		err = attach(tcx.Ingress(tap).Prepend, redirect(index))
	}
	if err == nil {
		err = attach(tcx.Egress(index).Append, redirectUnlessFrom(tap))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("leading %s through %s: %w", device.Attrs().Name, name, err), unix.Close(fd))
	}
	return &Line{tap: fd}, nil
}

// IsOpen says whether an interface sends into a Line.
func IsOpen(device netlink.Link) (bool, error) {
	return tcx.Egress(device.Attrs().Index).Has(programName)
}

// Bypass has an interface send directly again.
func Bypass(device netlink.Link) error { return tcx.Egress(device.Attrs().Index).Detach(programName) }

// openTap asks for no offloads, so the kernel segments and checksums first. A virtio header could not describe
// a GSO packet in an SRv6 tunnel.
func openTap(name string) (int, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return 0, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("opening /dev/net/tun: %w", err)
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// raiseTap turns IPv6 off first, or the tap would put frames of its own on the link.
func raiseTap(name string) (index int, err error) {
	tap, err := netlink.LinkByName(name)
	if err != nil {
		return 0, err
	}
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/"+name+"/disable_ipv6", []byte("1"), 0); err != nil {
		return 0, err
	}
	return tap.Attrs().Index, errors.Join(netlink.LinkSetTxQLen(tap, Capacity), netlink.LinkSetUp(tap))
}

func redirect(to int) asm.Instructions {
	return asm.Instructions{asm.Mov.Imm(asm.R1, int32(to)), asm.Mov.Imm(asm.R2, 0), asm.FnRedirect.Call(), asm.Return()}
}

func redirectUnlessFrom(tap int) asm.Instructions {
	const ingressIfindex, tcxNext = 36, -1 // the first is an offset in struct __sk_buff
	program := asm.Instructions{
		asm.LoadMem(asm.R2, asm.R1, ingressIfindex, asm.Word),
		asm.JEq.Imm(asm.R2, int32(tap), "delayed"),
	}
	return append(append(program, redirect(tap)...), asm.Mov.Imm(asm.R0, tcxNext).WithSymbol("delayed"), asm.Return())
}

func attach(to func(*ebpf.Program) error, instructions asm.Instructions) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: programName, Type: ebpf.SchedCLS, Instructions: instructions})
	if err != nil {
		return err
	}
	defer program.Close()
	return to(program)
}
