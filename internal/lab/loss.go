package lab

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/tcx"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const dropperName = "lab_drop"

// setLoss cuts both directions at the same instant, although each attachment takes milliseconds: the program lets
// packets pass until it is armed.
func (l *Lab) setLoss(ports []topology.Port, lossy bool) error {
	if !lossy {
		return l.onHooks(ports, func(hook tcx.Hook) error { return hook.Detach(dropperName) })
	}
	armed, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	if err != nil {
		return fmt.Errorf("making the map that drops: %w", err)
	}
	defer armed.Close()
	arm := func() error { return armed.Put(uint32(0), uint32(1)) }
	dropper, err := ebpf.NewProgram(&ebpf.ProgramSpec{Name: dropperName, Type: ebpf.SchedCLS, Instructions: dropIf(armed)})
	if err != nil {
		return fmt.Errorf("loading the program that drops: %w", err)
	}
	defer dropper.Close()
	if err := l.onHooks(ports, func(hook tcx.Hook) error {
		dropping, err := hook.Has(dropperName)
		if dropping {
			err = arm() // a second call must not open the link for a moment
		}
		return errors.Join(err, hook.Prepend(dropper))
	}); err != nil {
		return err
	}
	return arm()
}

// dropIf redirects to no interface, since a plain drop would fail the sender's system call, and so not be silent.
func dropIf(armed *ebpf.Map) asm.Instructions {
	const tcxNext = -1
	return asm.Instructions{
		asm.LoadMapValue(asm.R1, armed.FD(), 0),
		asm.LoadMem(asm.R1, asm.R1, 0, asm.Word),
		asm.Mov.Imm(asm.R0, tcxNext),
		asm.JEq.Imm(asm.R1, 0, "end"),
		asm.Mov.Imm(asm.R1, 0),
		asm.Mov.Imm(asm.R2, 0),
		asm.FnRedirect.Call(),
		asm.Return().WithSymbol("end"),
	}
}

func (l *Lab) onHooks(ports []topology.Port, do func(tcx.Hook) error) (err error) {
	for _, port := range ports {
		err = errors.Join(err, l.onDevice(port, func(device netlink.Link) error {
			return errors.Join(do(tcx.Ingress(device.Attrs().Index)), do(tcx.Egress(device.Attrs().Index)))
		}))
	}
	return err
}
