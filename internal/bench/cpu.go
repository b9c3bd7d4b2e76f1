package bench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cpuClock adds up the CPU time that traffic causes, to the nanosecond.
//
// Over veths a packet makes its whole journey in softirqs on the sender's CPU: on the sending thread's time, or
// else on that of the CPU's ksoftirqd. perf's task clock counts all the time that each is on the CPU. A thread's
// own CPU clock would leave softirqs out wherever the kernel has CONFIG_IRQ_TIME_ACCOUNTING.
type cpuClock struct {
	cpu   int
	tasks []*os.File
	// seesKsoftirqd is false in a container, which hides the kernel's threads.
	seesKsoftirqd bool
	closers
}

// onOneCPU calls measure on a thread that is pinned to one CPU, and that ends afterwards.
func onOneCPU(measure func(*cpuClock) error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		clock := &cpuClock{}
		err := clock.start()
		if err == nil {
			err = measure(clock)
		}
		done <- errors.Join(err, clock.Close())
	}()
	return <-done
}

func (c *cpuClock) start() (err error) {
	if c.cpu, err = pinToLastCPU(); err != nil {
		return fmt.Errorf("pinning to a CPU: %w", err)
	}
	if err := c.follow(unix.Gettid()); err != nil {
		return err
	}
	return c.followKsoftirqd(c.cpu)
}

func (c *cpuClock) followKsoftirqd(cpu int) error {
	ksoftirqd := processesNamed("/proc", fmt.Sprintf("ksoftirqd/%d", cpu))
	if c.seesKsoftirqd = len(ksoftirqd) > 0; !c.seesKsoftirqd {
		return nil
	}
	return c.follow(ksoftirqd[0])
}

func (c *cpuClock) warnOfBlindness(warn func(string)) {
	if !c.seesKsoftirqd {
		warn("ksoftirqd is hidden from this process, so work that is deferred to it goes uncounted")
	}
}

// pinToLastCPU avoids the first, which tends to take the machine's interrupts.
func pinToLastCPU() (int, error) {
	cpus, err := allowedCPUs()
	if err != nil {
		return 0, err
	}
	var chosen unix.CPUSet
	last := cpus[len(cpus)-1]
	chosen.Set(last)
	return last, unix.SchedSetaffinity(0, &chosen)
}

func allowedCPUs() (cpus []int, err error) {
	var allowed unix.CPUSet
	err = unix.SchedGetaffinity(0, &allowed)
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, err
}

func (c *cpuClock) follow(task int) error {
	event := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK}
	event.Size = uint32(unsafe.Sizeof(event))
	fd, err := unix.PerfEventOpen(&event, task, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("counting CPU time needs perf events (CONFIG_PERF_EVENTS): %w", err)
	}
	counter := os.NewFile(uintptr(fd), "task clock")
	c.tasks = append(c.tasks, counter)
	c.add(counter)
	return nil
}

func (c *cpuClock) read() (total time.Duration, err error) {
	for _, counter := range c.tasks {
		var count time.Duration
		if err := binary.Read(counter, binary.NativeEndian, &count); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// during returns how far the clock goes while a function runs.
func (c *cpuClock) during(run func() error) (time.Duration, error) {
	before, err := c.read()
	if err != nil {
		return 0, err
	}
	if err := run(); err != nil {
		return 0, err
	}
	after, err := c.read()
	return after - before, err
}

// processesNamed looks through a proc file system, passing over the processes that end meanwhile.
func processesNamed(proc, name string) []int {
	var pids []int
	files, _ := filepath.Glob(proc + "/[0-9]*/comm") // fails only for a bad pattern
	for _, file := range files {
		comm, readErr := os.ReadFile(file)
		pid, numberErr := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if readErr == nil && numberErr == nil && string(comm) == name+"\n" {
			pids = append(pids, pid)
		}
	}
	return pids
}
