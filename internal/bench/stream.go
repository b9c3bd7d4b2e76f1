package bench

import (
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// writeSize is iperf3's.
const writeSize = 128 << 10

// stream is one TCP connection that carries bulk data from the client to the server.
type stream struct {
	client, server socket
	sent, received []byte
	// discards has the server leave the data uncopied.
	discards bool
	closers
}

func openStream(client, server pod) (*stream, error) {
	listener := &backends{}
	defer listener.Close()
	if err := listener.open(server, unix.SOCK_STREAM, 0); err != nil {
		return nil, err
	}
	address, err := unix.Getsockname(int(listener.socket(0)))
	if err != nil {
		return nil, err
	}
	return dialStream(client, address, listener)
}

// openStream goes to the measured Service, if the rig has one.
func (r *rig) openStream() (*stream, error) {
	if r.variant.serving.services == 0 {
		return openStream(r.client(), r.server())
	}
	listeners, err := openBackends(r.server(), unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	defer listeners.Close()
	return dialStream(r.client(), socketAddress(r.destination(0, 0)), listeners)
}

func dialStream(client pod, address unix.Sockaddr, listeners *backends) (*stream, error) {
	s := &stream{sent: make([]byte, writeSize), received: make([]byte, writeSize)}
	// Memory that was never written is all one shared page, which is faster to read than real data.
	for i := range s.sent {
		s.sent[i] = byte(i)
	}
	if err := s.connect(client, address, listeners); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *stream) connect(client pod, address unix.Sockaddr, listeners *backends) (err error) {
	if s.client, err = client.open(unix.SOCK_STREAM); err != nil {
		return err
	}
	s.add(s.client)
	if err := errors.Join(
		// The end of a write must not wait for an ACK, as the same thread is about to read it.
		unix.SetsockoptInt(int(s.client), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		// The machine's default may be one that paces, and so sends from timers.
		annotate("choosing CUBIC", unix.SetsockoptString(int(s.client), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "cubic")),
		// A reset on Close leaves no TIME-WAIT behind.
		unix.SetsockoptLinger(int(s.client), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
	); err != nil {
		return err
	}
	if err := s.client.connect(address); err != nil {
		return err
	}
	if s.server, _, err = listeners.accept(); err != nil {
		return err
	}
	s.add(s.server)
	return nil
}

// send makes one write, and returns its bytes.
func (s *stream) send() (int, error) { return s.client.send(s.sent) }

func (s *stream) receive(sent int) error {
	read := socket.receive
	if s.discards {
		read = socket.skip
	}
	for got := 0; got < sent; {
		n, err := read(s.server, s.received[got:sent])
		if err != nil {
			return err
		} else if n == 0 {
			return io.ErrUnexpectedEOF
		}
		got += n
	}
	return nil
}

// checkLoss finds the loss that TCP hides. A retransmission that the server reports as a duplicate (RFC 2883) was
// only a probe for a delayed ACK, and that report may still be on its way.
func (s *stream) checkLoss() error {
	const reportWait = time.Second
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		info, err := unix.GetsockoptTCPInfo(int(s.client), unix.IPPROTO_TCP, unix.TCP_INFO)
		switch {
		case err != nil:
			return fmt.Errorf("reading TCP's counters: %w", err)
		case info.Total_retrans <= info.Dsack_dups:
			return nil
		case time.Since(start) > reportWait:
			return fmt.Errorf("TCP lost %d segments", info.Total_retrans-info.Dsack_dups)
		}
	}
}
