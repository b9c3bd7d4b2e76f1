package bench

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// patience is how long a packet may take before it counts as lost.
const patience = 10 * time.Second

// socket is kept from Go's poller and scheduler, which would wake other threads for every packet.
type socket int

// open returns a socket that is bound to the pod's address.
func (p pod) open(kind int) (socket, error) { return p.openAt(kind, 0) }

func (p pod) openAt(kind int, port uint16) (socket, error) {
	var fd int
	if err := p.do(func() (err error) { fd, err = unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0); return err }); err != nil {
		return 0, fmt.Errorf("opening a socket: %w", err)
	}
	limit := unix.NsecToTimeval(patience.Nanoseconds())
	if err := errors.Join(
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit),
		unix.Bind(fd, &unix.SockaddrInet4{Addr: p.address.As4(), Port: int(port)}),
	); err != nil {
		return 0, errors.Join(fmt.Errorf("binding to %s: %w", p.address, err), unix.Close(fd))
	}
	return socket(fd), nil
}

func (s socket) Close() error {
	if _, _, errno := unix.RawSyscall(unix.SYS_CLOSE, uintptr(s), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (s socket) connectTo(far socket) error {
	address, err := unix.Getsockname(int(far))
	if err != nil {
		return err
	}
	return s.connect(address)
}

func (s socket) connect(address unix.Sockaddr) error {
	err := unix.Connect(int(s), address)
	if errors.Is(err, unix.EINPROGRESS) {
		return fmt.Errorf("the pods did not connect within %v", patience)
	}
	return annotate("connecting the pods", err)
}

func (s socket) send(data []byte) (int, error) {
	return s.transfer(unix.SYS_SENDTO, unsafe.Pointer(&data[0]), len(data), 0, unix.POLLOUT)
}

func (s socket) receive(buffer []byte) (int, error) {
	return s.transfer(unix.SYS_RECVFROM, unsafe.Pointer(&buffer[0]), len(buffer), 0, unix.POLLIN)
}

// skip takes as much from a stream as receive would, and copies none of it.
func (s socket) skip(buffer []byte) (int, error) {
	return s.transfer(unix.SYS_RECVFROM, unsafe.Pointer(&buffer[0]), len(buffer), unix.MSG_TRUNC, unix.POLLIN)
}

func (s socket) sendBatch(batch []message) (int, error) {
	return s.transfer(unix.SYS_SENDMMSG, unsafe.Pointer(&batch[0]), len(batch), 0, unix.POLLOUT)
}

func (s socket) receiveBatch(batch []message) (int, error) {
	return s.transfer(unix.SYS_RECVMMSG, unsafe.Pointer(&batch[0]), len(batch), 0, unix.POLLIN)
}

// transfer makes one of the calls above, whose arguments are alike. A packet has nearly always arrived by the
// time that it is asked for; if not, the thread sleeps, so that waiting costs no CPU.
func (s socket) transfer(call uintptr, items unsafe.Pointer, count int, flags uintptr, ready int16) (int, error) {
	for {
		done, _, errno := unix.RawSyscall6(call, uintptr(s), uintptr(items), uintptr(count), flags|unix.MSG_DONTWAIT, 0, 0)
		if errno == 0 {
			return int(done), nil
		} else if errno != unix.EAGAIN {
			return 0, errno
		}
		if err := s.await(ready); err != nil {
			return 0, err
		}
	}
}

func (s socket) await(event int16) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(s), Events: event}}, int(time.Until(deadline).Milliseconds())+1)
		if ready > 0 || (err != nil && !errors.Is(err, unix.EINTR)) {
			return err
		}
	}
	return fmt.Errorf("a packet was lost: nothing arrived for %v", patience)
}

// message is the kernel's struct mmsghdr.
type message struct {
	header unix.Msghdr
	length uint32
}

func newBatch(messages, size int) []message {
	batch := make([]message, messages)
	for i := range batch {
		vector := &unix.Iovec{Base: &make([]byte, size)[0]}
		vector.SetLen(size)
		batch[i].header.Iov = vector
		batch[i].header.SetIovlen(1)
	}
	return batch
}
