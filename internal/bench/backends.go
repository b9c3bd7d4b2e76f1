package bench

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// backends are a server's sockets, any of which may get what a client sends.
type backends struct {
	sockets []unix.PollFd
	closers
}

// openBackends opens those of one of the measured Service's ports.
func openBackends(server pod, kind, offset int) (*backends, error) {
	b := &backends{}
	for backend := range backendsEach {
		if err := b.open(server, kind, backendPort(offset, backend)); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

func (b *backends) open(server pod, kind int, port uint16) error {
	s, err := server.openAt(kind, port)
	if err != nil {
		return err
	}
	b.add(s)
	b.sockets = append(b.sockets, unix.PollFd{Fd: int32(s), Events: unix.POLLIN})
	if kind == unix.SOCK_STREAM {
		return unix.Listen(int(s), 1)
	}
	return nil
}

func (b *backends) socket(backend int) socket { return socket(b.sockets[backend].Fd) }

var errNothingArrived = errors.New("nothing reached a backend")

// chosen waits until one has a connection or a datagram, and says which.
func (b *backends) chosen(limit time.Duration) (int, error) {
	// The kernel counts the time down in place, so a signal does not lengthen the wait.
	for left := unix.NsecToTimespec(limit.Nanoseconds()); ; {
		ready, _, errno := unix.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(&b.sockets[0])), uintptr(len(b.sockets)), uintptr(unsafe.Pointer(&left)), 0, 0, 0)
		switch {
		case errno == unix.EINTR:
		case errno != 0:
			return 0, errno
		case ready == 0:
			return 0, fmt.Errorf("%w within %v", errNothingArrived, limit)
		default:
			return slices.IndexFunc(b.sockets, func(s unix.PollFd) bool { return s.Revents != 0 }), nil
		}
	}
}

// accept returns the next connection, and the backend that took it.
func (b *backends) accept() (socket, int, error) {
	backend, err := b.chosen(patience)
	if err != nil {
		return 0, 0, err
	}
	accepted, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(b.socket(backend)), 0, 0, unix.SOCK_CLOEXEC, 0, 0)
	if errno != 0 {
		return 0, 0, fmt.Errorf("accepting the connection: %w", errno)
	}
	return socket(accepted), backend, nil
}

func socketAddress(address netip.AddrPort) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
}
