package prober

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/probe"
)

const (
	// sendBuffer holds the probes that wait for dead neighbours, which would otherwise leave no room for the others.
	sendBuffer = 8 << 20
	// complaintInterval is the least between two log lines about sending.
	complaintInterval = time.Minute
)

// wire implements probe.Wire.
type wire struct {
	socket     int
	answers    dataplane.Answers
	broken     error
	complained time.Time
}

func openWire(answers dataplane.Answers) (*wire, error) {
	// With IPPROTO_RAW we write the IPv6 header ourselves, and receive nothing.
	socket, err := unix.Socket(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
	if err != nil {
		return nil, fmt.Errorf("opening the socket for probes: %w", err)
	}
	if err := unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, sendBuffer); err != nil {
		return nil, errors.Join(fmt.Errorf("sizing the socket for probes: %w", err), unix.Close(socket))
	}
	return &wire{socket: socket, answers: answers}, nil
}

func (w *wire) close() error { return unix.Close(w.socket) }

func (*wire) Now() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for a clock that does not exist
	return time.Duration(now.Nano())
}

// Send names the source too, since the node's rules may route by it, as they do for the tunnels.
func (w *wire) Send(packet []byte) bool {
	source, destination := probe.Addresses(packet)
	from := unix.PktInfo6(&unix.Inet6Pktinfo{Addr: source.As16()})
	err := unix.Sendmsg(w.socket, packet, from, &unix.SockaddrInet6{Addr: destination.As16()}, 0)
	if err != nil && time.Since(w.complained) > complaintInterval {
		w.complained = time.Now()
		slog.Warn("a probe cannot be sent, and does not count against its list", "to", destination, "error", err)
	}
	return err == nil
}

func (w *wire) Drain(take func(dataplane.Answer)) {
	if err := w.answers.Drain(take); err != nil {
		w.broken = fmt.Errorf("reading the answers to probes: %w", err)
	}
}
