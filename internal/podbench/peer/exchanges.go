package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

func (t Trial) timeExchanges(ctx context.Context) (Reading, error) {
	s, mtu, err := t.dial(ctx)
	if err != nil {
		return Reading{}, err
	}
	defer s.close()
	var trips []float64
	message, w := make([]byte, 1), t.watch(ctx)
	for !w.over.Load() {
		start, counts := time.Now(), w.open.Load()
		if err := errors.Join(s.write(ctx, t.Patience, message), s.readFull(ctx, t.Patience, message)); err != nil {
			return Reading{}, fmt.Errorf("waiting for an answer: %w", err)
		}
		// A round trip that is longer than the window may be the only one.
		if counts || len(trips) == 0 && w.over.Load() {
			trips = append(trips, float64(time.Since(start)))
		}
	}
	reading, err := w.wait()
	if reading.MTU = mtu; len(trips) > 0 {
		slices.Sort(trips)
		reading.RoundTrip, reading.RoundTripP99 = time.Duration(stat.Mean(trips, nil)), time.Duration(stat.Quantile(0.99, stat.Empirical, trips, nil))
	}
	return reading, err
}

func (t Trial) answerExchanges(ctx context.Context) (Reading, error) {
	s, err := t.accept(ctx)
	if err != nil {
		return Reading{}, err
	}
	defer s.close()
	message, w := make([]byte, 1), t.watch(ctx)
	for err == nil {
		if err = s.readFull(ctx, t.Patience, message); err == nil {
			err = s.write(ctx, t.Patience, message)
		}
	}
	if !errors.Is(err, io.EOF) {
		return Reading{}, fmt.Errorf("waiting for a request: %w", err)
	}
	return w.wait()
}
