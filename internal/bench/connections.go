package bench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostConnections leaves three quarters of the translated source ports free, and fits the kernel's usual limits on
// conntrack entries and on sockets in TIME-WAIT.
const mostConnections = 100_000

// connections opens one TCP connection after another, to each port of the measured Service in turn, and closes it.
type connections struct {
	rig       *rig
	listeners [tcpPorts]*backends
	made      int
	accepted  [backendsEach]int
	closers
}

func openConnections(r *rig) (c *connections, err error) {
	c = &connections{rig: r}
	for offset := range c.listeners {
		if c.listeners[offset], err = openBackends(r.server(), unix.SOCK_STREAM, offset); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.add(c.listeners[offset])
	}
	return c, nil
}

// carry makes one connection. The thread must be in the client's namespace.
func (c *connections) carry() (int, error) {
	if c.made == mostConnections {
		return 0, fmt.Errorf("more than %d connections in a round would run short of ports: choose a shorter --duration", mostConnections)
	}
	offset := c.made % tcpPorts
	to := c.rig.destination(offset, c.made%backendsEach)
	c.made++

	address := unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: to.Addr().As4()}
	binary.BigEndian.PutUint16((*[2]byte)(unsafe.Pointer(&address.Port))[:], to.Port())
	client, _, errno := unix.RawSyscall(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errno != 0 {
		return 0, fmt.Errorf("opening a socket: %w", errno)
	}
	_, _, errno = unix.RawSyscall(unix.SYS_CONNECT, client, uintptr(unsafe.Pointer(&address)), unix.SizeofSockaddrInet4)
	if errno != 0 && errno != unix.EINPROGRESS {
		return 0, errors.Join(fmt.Errorf("connecting to %s: %w", to, errno), socket(client).Close())
	}
	server, backend, err := c.listeners[offset].accept()
	if err != nil {
		return 0, errors.Join(fmt.Errorf("connecting to %s: %w", to, err), socket(client).Close())
	}
	c.accepted[backend]++
	// The client closes first, and its TIME-WAIT keeps it from using a tuple twice.
	return 1, errors.Join(socket(client).Close(), server.Close())
}

// audit finds what would have made connections slow without making them fail.
func (c *connections) audit() error { return errors.Join(c.checkShares(), c.rig.checkCounters()) }

func (c *connections) checkShares() error {
	const deviations = 6 // chance strays so far about once in 500 million times
	const share = 1.0 / backendsEach
	made := float64(c.made)
	for _, accepted := range c.accepted {
		if math.Abs(float64(accepted)-made*share) > deviations*math.Sqrt(made*share*(1-share)) {
			return fmt.Errorf("the backends took %v connections, and should take equal shares", c.accepted)
		}
	}
	return nil
}
