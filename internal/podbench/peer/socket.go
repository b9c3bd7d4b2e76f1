package peer

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// glance is the longest that a call on a socket blocks, and so how soon a Trial notices that it is to stop.
const glance = 100 * time.Millisecond

var errSilent = errors.New("no answer")

// socket is a blocking one. Go's own would wake the poller's thread for each packet, and the figures would be the runtime's.
type socket int

func openSocket(family netip.Addr, kind int) (socket, error) {
	domain := unix.AF_INET6
	if family.Is4() {
		domain = unix.AF_INET
	}
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	timeout := unix.NsecToTimeval(glance.Nanoseconds())
	err = errors.Join(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout), unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout))
	return socket(fd).unless(err)
}

// unless closes a socket whose setting up has failed.
func (s socket) unless(err error) (socket, error) {
	if err != nil {
		s.close()
	}
	return s, err
}

func (s socket) close() { unix.Close(int(s)) }

func (s socket) set(level, option, value int) error {
	return unix.SetsockoptInt(int(s), level, option, value)
}

// bound opens a socket on the target's port, at every address of its family.
func bound(target netip.AddrPort, kind int) (socket, error) {
	s, err := openSocket(target.Addr(), kind)
	if err != nil {
		return 0, err
	}
	every := netip.IPv6Unspecified()
	if target.Addr().Is4() {
		every = netip.IPv4Unspecified()
	}
	return s.unless(errors.Join(s.set(unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(int(s), socketAddress(netip.AddrPortFrom(every, target.Port())))))
}

func socketAddress(address netip.AddrPort) unix.Sockaddr {
	if address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

// unfinished is true of a call that a glance or a signal has ended.
func unfinished(err error) bool {
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) || errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY)
}

// persist repeats a call on a socket until it has finished, or patience has run out.
func persist(ctx context.Context, patience time.Duration, call func() (int, error)) (int, error) {
	var deadline time.Time
	for ctx.Err() == nil {
		n, err := call()
		switch {
		case err == nil || !unfinished(err):
			return n, err
		case deadline.IsZero():
			deadline = time.Now().Add(patience)
		case time.Now().After(deadline):
			return 0, errSilent
		}
	}
	return 0, ctx.Err()
}

func (s socket) read(ctx context.Context, patience time.Duration, buffer []byte) (int, error) {
	return persist(ctx, patience, func() (int, error) { return unix.Read(int(s), buffer) })
}

// write may take only a part of a long stream.
func (s socket) write(ctx context.Context, patience time.Duration, data []byte) error {
	_, err := persist(ctx, patience, func() (int, error) { return unix.Write(int(s), data) })
	return err
}

func (s socket) connect(ctx context.Context, patience time.Duration, target netip.AddrPort) error {
	_, err := persist(ctx, patience, func() (int, error) { return 0, unix.Connect(int(s), socketAddress(target)) })
	return err
}
