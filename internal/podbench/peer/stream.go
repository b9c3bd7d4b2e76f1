package peer

import (
	"context"
	"crypto/rand"
	"fmt"
)

// blockSize is iperf3's, so that the figures can stand beside its own.
const blockSize = 128 << 10

func (t Trial) sendStream(ctx context.Context) (Reading, error) {
	s, mtu, err := t.dial(ctx)
	if err != nil {
		return Reading{}, err
	}
	defer s.close()
	block := noise(blockSize)
	w := t.watch(ctx)
	for !w.over.Load() {
		if err := s.write(ctx, t.Patience, block); err != nil {
			return Reading{}, fmt.Errorf("sending packets of %d bytes: %w", mtu, err)
		}
	}
	reading, err := w.wait()
	reading.MTU = mtu
	return reading, err
}

// receiveStream reads to the end, so that nothing is still on its way when the next Trial starts.
func (t Trial) receiveStream(ctx context.Context) (Reading, error) {
	s, err := t.accept(ctx)
	if err != nil {
		return Reading{}, err
	}
	defer s.close()
	block := make([]byte, blockSize)
	for w := t.watch(ctx); ; {
		n, err := s.read(ctx, t.Patience, block)
		if err != nil {
			return Reading{}, fmt.Errorf("the connection was made, but its full-size packets do not arrive: %w", err)
		} else if n == 0 {
			return w.wait()
		}
		w.count(n, 0)
	}
}

// noise is a payload that no link can compress.
func noise(size int) []byte {
	payload := make([]byte, size)
	rand.Read(payload)
	return payload
}
