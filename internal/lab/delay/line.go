package delay

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Capacity is the number of frames that a Line holds. Like a full queue, it drops those that come next.
const Capacity = 1 << 14

// burst is the most frames that are read before those that are due get their turn.
const burst = 64

// Line is one direction of a delayed link. Frames leave it in the order of their coming.
type Line struct {
	tap    int
	frames []frame
	buffer [1 << 16]byte
}

type frame struct {
	bytes []byte
	came  time.Time
}

// Run carries frames, and returns only on failure. A new setting also applies to the frames that it holds.
func (l *Line) Run(setting Setting) error {
	for {
		if err := l.take(); err != nil {
			return fmt.Errorf("reading a frame: %w", err)
		}
		delay, err := setting.Get()
		if err != nil {
			return err
		}
		if err := l.release(time.Now().Add(-delay)); err != nil {
			return fmt.Errorf("writing a frame: %w", err)
		}
		if err := l.wait(delay); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (l *Line) take() error {
	for range burst {
		length, err := unix.Read(l.tap, l.buffer[:])
		if errors.Is(err, unix.EAGAIN) {
			break
		} else if err != nil {
			return err
		}
		if len(l.frames) < Capacity {
			l.frames = append(l.frames, frame{slices.Clone(l.buffer[:length]), time.Now()})
		}
	}
	return nil
}

func (l *Line) release(cameBy time.Time) error {
	for len(l.frames) > 0 && !l.frames[0].came.After(cameBy) {
		if _, err := unix.Write(l.tap, l.frames[0].bytes); err != nil {
			return err
		}
		l.frames[0], l.frames = frame{}, l.frames[1:]
	}
	return nil
}

// wait sleeps in the kernel, because Go's timers are good only to a millisecond. It does not tell Go's scheduler, which
// would poll and spin around every frame, and at real-time priority. So each Line keeps one of GOMAXPROCS.
func (l *Line) wait(delay time.Duration) error {
	var timeout *unix.Timespec
	if len(l.frames) > 0 {
		left := unix.NsecToTimespec(int64(max(0, delay-time.Since(l.frames[0].came))))
		timeout = &left
	}
	tap := unix.PollFd{Fd: int32(l.tap), Events: unix.POLLIN}
	if _, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&tap)), 1, uintptr(unsafe.Pointer(timeout)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// Prioritize has the process run before every ordinary one, so that busy cores add nothing to a delay. Later
// threads inherit that.
func Prioritize() error {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return err
	}
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		if err != nil {
			return err
		}
		if err := unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1}, 0); err != nil {
			return err
		}
	}
	return nil
}
