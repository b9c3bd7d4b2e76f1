package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// A datagram starts with the Token and its number. Number 0 is a greeting, which the server answers.
const (
	labelSize     = tokenSize + 8
	udpHeaderSize = 8
	maxPacket     = 1<<16 - 1
	// receiveBuffer is a wish: the node's net.core.rmem_max caps it.
	receiveBuffer = 2 << 20
)

func (t Trial) sendDatagrams(ctx context.Context) (Reading, error) {
	var datagram []byte
	s, mtu, err := t.meet(ctx, unix.SOCK_DGRAM, func(s socket, mtu int) error {
		datagram = noise(mtu - t.family().headerSize - udpHeaderSize)
		// The greeting has the full size, so a path that takes only smaller packets shows here.
		if err := t.greet(ctx, s, label(datagram, t.Token, 0)); err != nil {
			return fmt.Errorf("with packets of %d bytes: %w", mtu, err)
		}
		return nil
	})
	if err != nil {
		return Reading{}, err
	}
	defer s.close()
	w := t.watch(ctx)
	for number := uint64(1); !w.over.Load(); number++ {
		// A server that has finished first has closed its port.
		if err := s.write(ctx, t.Patience, label(datagram, t.Token, number)); err != nil && !errors.Is(err, unix.ECONNREFUSED) {
			return Reading{}, fmt.Errorf("sending packets of %d bytes: %w", mtu, err)
		}
	}
	reading, err := w.wait()
	reading.MTU = mtu
	return reading, err
}

func (t Trial) greet(ctx context.Context, s socket, greeting []byte) error {
	if err := s.set(t.family().level, t.family().discoverOption, t.family().neverFragment); err != nil {
		return err
	}
	if err := s.connect(ctx, attempt, t.Target); err != nil {
		return err
	}
	if err := s.write(ctx, attempt, greeting); err != nil {
		return err
	}
	_, err := s.read(ctx, attempt, make([]byte, 1))
	return err
}

func (t Trial) receiveDatagrams(ctx context.Context) (Reading, error) {
	s, err := bound(t.Target, unix.SOCK_DGRAM)
	if err != nil {
		return Reading{}, fmt.Errorf("listening: %w", err)
	}
	defer s.close()
	if err := s.set(unix.SOL_SOCKET, unix.SO_RCVBUF, receiveBuffer); err != nil {
		return Reading{}, err
	}
	buffer := make([]byte, maxPacket)
	if err := t.answerGreetings(ctx, s, buffer); err != nil {
		return Reading{}, err
	}
	w := t.watch(ctx)
	for !w.over.Load() {
		n, err := unix.Read(int(s), buffer)
		if err != nil && !unfinished(err) {
			return Reading{}, err
		}
		if number, ours := t.numberOf(buffer[:max(n, 0)]); ours && number > 0 {
			w.count(n, number)
		}
	}
	return w.wait()
}

// answerGreetings returns at the first datagram that is none, which shows that an answer has arrived.
func (t Trial) answerGreetings(ctx context.Context, s socket, buffer []byte) error {
	for deadline := t.serverDeadline(); time.Now().Before(deadline) && ctx.Err() == nil; {
		n, sender, err := unix.Recvfrom(int(s), buffer, 0)
		if err != nil && !unfinished(err) {
			return err
		}
		if number, ours := t.numberOf(buffer[:max(n, 0)]); ours && number > 0 {
			return nil
		} else if ours {
			if err := unix.Sendto(int(s), []byte{0}, 0, sender); err != nil {
				return fmt.Errorf("answering the client: %w", err)
			}
		}
	}
	return errNoClient
}

func label(datagram []byte, token, number uint64) []byte {
	binary.BigEndian.PutUint64(datagram, token)
	binary.BigEndian.PutUint64(datagram[tokenSize:], number)
	return datagram
}

func (t Trial) numberOf(datagram []byte) (number uint64, ours bool) {
	if len(datagram) < labelSize || binary.BigEndian.Uint64(datagram) != t.Token {
		return 0, false
	}
	return binary.BigEndian.Uint64(datagram[tokenSize:]), true
}
