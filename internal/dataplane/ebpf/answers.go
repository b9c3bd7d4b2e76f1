package ebpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf/ringbuf"

	"sixlane.dev/sixlane/internal/dataplane"
)

// answers reads struct answer of probe.h.
type answers struct {
	ring   *ringbuf.Reader
	record ringbuf.Record
}

// Answers returns the probes that come back. It works until Close, and only one goroutine may drain it.
func (d *DataPlane) Answers() (dataplane.Answers, error) {
	if d.answers == nil {
		ring, err := ringbuf.NewReader(d.objects.Answers)
		if err != nil {
			return nil, fmt.Errorf("reading the probes' answers: %w", err)
		}
		ring.SetDeadline(time.Unix(1, 0)) // long past, so that no read waits
		d.answers = &answers{ring: ring}
	}
	return d.answers, nil
}

func (a *answers) Drain(take func(dataplane.Answer)) error {
	for {
		if err := a.ring.ReadInto(&a.record); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the probes' answers: %w", err)
		}
		payload, arrived := a.record.RawSample[:dataplane.ProbeLen], a.record.RawSample[dataplane.ProbeLen:]
		take(dataplane.Answer{Payload: [dataplane.ProbeLen]byte(payload), Arrived: time.Duration(binary.NativeEndian.Uint64(arrived))})
	}
}

func (a *answers) close() error {
	if a == nil {
		return nil
	}
	return a.ring.Close()
}
