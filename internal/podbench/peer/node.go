package peer

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A container's /proc/stat and /proc/meminfo are its node's, so a pod needs no privilege to watch the node.

// usage is the node's CPU time since it started, in seconds, and its memory now.
type usage struct {
	busy, total         float64
	cpus                int
	memory, memoryInUse uint64
}

func readUsage() (usage, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return usage{}, err
	}
	return usageIn(proc)
}

func usageIn(proc procfs.FS) (usage, error) {
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, fmt.Errorf("reading the node's CPU time: %w", err)
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return usage{}, fmt.Errorf("reading the node's memory: %w", err)
	} else if memory.MemTotalBytes == nil || memory.MemAvailableBytes == nil {
		return usage{}, errors.New("/proc/meminfo lacks MemTotal or MemAvailable")
	}
	cpu := stat.CPUTotal
	busy := cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ
	return usage{
		busy: busy, total: busy + cpu.Idle + cpu.Iowait + cpu.Steal, cpus: len(stat.CPU),
		memory: *memory.MemTotalBytes, memoryInUse: *memory.MemTotalBytes - *memory.MemAvailableBytes,
	}, nil
}

// busySince is 0 if the kernel's clock has not ticked in between.
func (u usage) busySince(before usage) float64 {
	if u.total <= before.total {
		return 0
	}
	return min(1, (u.busy-before.busy)/(u.total-before.total))
}

func describeMachine() (Machine, error) {
	now, err := readUsage()
	if err != nil {
		return Machine{}, err
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return Machine{}, err
	}
	machine := Machine{Kernel: unix.ByteSliceToString(system.Release[:]), Processor: processor(), CPUs: now.cpus, MemoryBytes: now.memory}
	// A sandbox may hide it, and then the nodes pass for machines of their own.
	if id, err := os.ReadFile("/proc/sys/kernel/random/boot_id"); err == nil {
		machine.BootID = strings.TrimSpace(string(id))
	}
	return machine, nil
}

// processor is empty where the kernel names no model, as on most ARM servers.
func processor() string {
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			return cpus[0].ModelName
		}
	}
	return ""
}
