// Package tcx attaches the lab's programs to interfaces of the calling thread's network namespace. It makes no
// bpf_link, so a program stays when its process ends, and is found again by its name.
package tcx

import (
	"errors"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// Hook is one direction of one interface.
type Hook struct {
	device    int
	direction ebpf.AttachType
}

// Ingress is the hook for what an interface receives.
func Ingress(device int) Hook { return Hook{device, ebpf.AttachTCXIngress} }

// Egress is the hook for what an interface sends.
func Egress(device int) Hook { return Hook{device, ebpf.AttachTCXEgress} }

// Prepend has a program run first, or in the place of one with the same name.
func (h Hook) Prepend(program *ebpf.Program) error { return h.attach(program, link.Head()) }

// Append has a program run last, or in the place of one with the same name.
func (h Hook) Append(program *ebpf.Program) error { return h.attach(program, link.Tail()) }

func (h Hook) attach(program *ebpf.Program, anchor link.Anchor) error {
	info, err := program.Info()
	if err != nil {
		return err
	}
	old, err := h.find(info.Name)
	if err != nil {
		return err
	}
	if old != nil {
		defer old.Close()
		anchor = link.ReplaceProgram(old)
	}
	return link.RawAttachProgram(link.RawAttachProgramOptions{Target: h.device, Program: program, Attach: h.direction, Anchor: anchor})
}

// Detach removes the program of that name, if there is one.
func (h Hook) Detach(name string) error {
	program, err := h.find(name)
	if program == nil {
		return err
	}
	defer program.Close()
	return link.RawDetachProgram(link.RawDetachProgramOptions{Target: h.device, Program: program, Attach: h.direction})
}

// Has says whether a program of that name is attached.
func (h Hook) Has(name string) (bool, error) {
	program, err := h.find(name)
	if program == nil {
		return false, err
	}
	return true, program.Close()
}

// find returns nil if no program has the name.
func (h Hook) find(name string) (*ebpf.Program, error) {
	attached, err := link.QueryPrograms(link.QueryOptions{Target: h.device, Attach: h.direction})
	if err != nil {
		return nil, err
	}
	for _, entry := range attached.Programs {
		program, err := ebpf.NewProgramFromID(entry.ID)
		if err != nil {
			return nil, err
		}
		info, err := program.Info()
		if err == nil && info.Name == name {
			return program, nil
		}
		if err := errors.Join(err, program.Close()); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
