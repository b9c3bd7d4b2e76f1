package outage

import (
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// backlog is far more than can be in flight, so that no loss is the receiver's own.
const backlog = 8 << 20

// socket is not connected, so an ICMP error does not stop it. It stays clear of Go's poller, which would wake a
// thread for each datagram.
type socket struct {
	End
	fd      int
	address unix.Sockaddr
}

func listen(network Network, end End) (socket, error) {
	s, family := socket{End: end, address: &unix.SockaddrInet6{Addr: end.Address.As16()}}, unix.AF_INET6
	if end.Address.Is4() {
		s.address, family = &unix.SockaddrInet4{Addr: end.Address.As4()}, unix.AF_INET
	}
	err := network.Do(end.Place, func() (err error) {
		if s.fd, err = unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
			return err
		}
		if err := s.bind(); err != nil {
			return errors.Join(err, s.close())
		}
		return nil
	})
	if err != nil {
		return socket{}, fmt.Errorf("listening at %s on %s: %w", end.Address, end.Place, err)
	}
	return s, nil
}

func (s *socket) bind() (err error) {
	if err := errors.Join(unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, backlog), unix.Bind(s.fd, s.address)); err != nil {
		return err
	}
	s.address, err = unix.Getsockname(s.fd)
	return err
}

// send takes a full buffer for a loss like any other: datagrams that wait for a silent neighbour fill it.
func (s socket) send(to socket, number uint64) error {
	if err := unix.Sendto(s.fd, binary.BigEndian.AppendUint64(nil, number), 0, to.address); err != nil && !errors.Is(err, unix.EAGAIN) {
		return fmt.Errorf("sending from %s: %w", s.Place, err)
	}
	return nil
}

func (s socket) drain(arrive func(number uint64)) error {
	var number [8]byte
	for {
		switch length, err := unix.Read(s.fd, number[:]); {
		case errors.Is(err, unix.EAGAIN):
			return nil
		case err != nil:
			return fmt.Errorf("receiving on %s: %w", s.Place, err)
		case length == len(number):
			arrive(binary.BigEndian.Uint64(number[:]))
		}
	}
}

func (s socket) close() error { return unix.Close(s.fd) }
