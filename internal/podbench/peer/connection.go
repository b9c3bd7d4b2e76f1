package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

const tcpHeaderSize = 20

// dial sends the Token, and returns when the server has answered with a byte.
func (t Trial) dial(ctx context.Context) (s socket, mtu int, err error) {
	return t.meet(ctx, unix.SOCK_STREAM, func(s socket, mtu int) error {
		if mtu == t.MaxMTU {
			if err := s.set(unix.IPPROTO_TCP, unix.TCP_MAXSEG, mtu-t.family().headerSize-tcpHeaderSize); err != nil {
				return err
			}
		}
		if err := s.connect(ctx, attempt, t.Target); err != nil {
			return err
		}
		if err := s.write(ctx, attempt, binary.BigEndian.AppendUint64(nil, t.Token)); err != nil {
			return err
		}
		// The server takes the first connection that brings the Token, so from here there is no trying again.
		return s.readFull(ctx, t.Patience, make([]byte, 1))
	})
}

// accept returns the connection that brings the Token.
func (t Trial) accept(ctx context.Context) (socket, error) {
	listener, err := bound(t.Target, unix.SOCK_STREAM)
	if err != nil {
		return 0, fmt.Errorf("listening: %w", err)
	}
	defer listener.close()
	if err := unix.Listen(int(listener), unix.SOMAXCONN); err != nil {
		return 0, fmt.Errorf("listening: %w", err)
	}
	for deadline := t.serverDeadline(); time.Now().Before(deadline); {
		fd, err := persist(ctx, time.Until(deadline), func() (int, error) {
			fd, _, err := unix.Accept4(int(listener), unix.SOCK_CLOEXEC)
			return fd, err
		})
		if errors.Is(err, errSilent) {
			break
		} else if err != nil {
			return 0, err
		}
		s, token := socket(fd), make([]byte, tokenSize)
		if s.readFull(ctx, attempt, token) == nil && binary.BigEndian.Uint64(token) == t.Token {
			return s.unless(s.write(ctx, t.Patience, []byte{0}))
		}
		s.close()
	}
	return 0, errNoClient
}

func (s socket) readFull(ctx context.Context, patience time.Duration, buffer []byte) error {
	for len(buffer) > 0 {
		n, err := s.read(ctx, patience, buffer)
		if err != nil {
			return err
		} else if n == 0 {
			return io.EOF
		}
		buffer = buffer[n:]
	}
	return nil
}
