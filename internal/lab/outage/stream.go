// Package outage measures for how long the traffic between two places is interrupted.
package outage

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Interval is the time between two datagrams of one direction, and so the resolution of a Report.
const Interval = time.Millisecond

// patience is the longest that a Stream waits for traffic.
const patience = time.Minute

// Network runs a function in the network namespace of a place, as a lab does.
type Network interface {
	Do(place string, f func() error) error
}

// End is a place, and an address that it holds.
type End struct {
	Place   string
	Address netip.Addr
}

// Stream is one UDP flow of small, numbered datagrams in both directions. Neither waits for the other.
type Stream struct {
	sockets [2]socket
	started time.Time
	stop    func()
	stopped chan struct{}

	mutex sync.Mutex
	// tallies are by the socket that sends.
	tallies [2]tally
	failure error
}

// Start returns once the datagrams arrive steadily. The client sends first.
func Start(ctx context.Context, network Network, client, server End) (*Stream, error) {
	near, err := listen(network, client)
	if err != nil {
		return nil, err
	}
	far, err := listen(network, server)
	if err != nil {
		return nil, errors.Join(err, near.close())
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Stream{sockets: [2]socket{near, far}, started: time.Now(), stop: stop, stopped: make(chan struct{})}
	go s.run(running)
	if _, err := s.Report(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stream) run(ctx context.Context) {
	defer close(s.stopped)
	for ctx.Err() == nil && s.tick() {
		// Go's own timers are too coarse. A signal only brings a datagram forward.
		rest := unix.NsecToTimespec(int64(Interval - time.Since(s.started)%Interval))
		_ = unix.Nanosleep(&rest, nil)
	}
}

func (s *Stream) tick() (ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, from := range s.sockets {
		to, tally := s.sockets[1-i], &s.tallies[i]
		s.failure = errors.Join(s.failure, from.send(to, tally.send(time.Since(s.started))), to.drain(tally.arrive))
	}
	return s.failure == nil
}

// Report waits until what is sent from now on arrives steadily in both directions. It then tells of the time since
// the last Report, or the start.
func (s *Stream) Report(ctx context.Context) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("waited %v in vain", patience))
	defer cancel()
	s.mutex.Lock()
	marks := [2]int{len(s.tallies[0].datagrams), len(s.tallies[1].datagrams)}
	s.mutex.Unlock()
	for {
		select {
		case <-ctx.Done():
			return Report{}, fmt.Errorf("no steady traffic between %s and %s: %w", s.sockets[0].Place, s.sockets[1].Place, context.Cause(ctx))
		case <-time.After(steadyRun * Interval / 2):
			if report, steady, err := s.settle(marks); steady || err != nil {
				return report, err
			}
		}
	}
}

func (s *Stream) settle(marks [2]int) (report Report, steady bool, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	there, thereSteady := s.tallies[0].steadyFrom(marks[0])
	back, backSteady := s.tallies[1].steadyFrom(marks[1])
	if s.failure != nil || !thereSteady || !backSteady {
		return Report{}, false, s.failure
	}
	return s.tallies[0].take(there).Add(s.tallies[1].take(back)), true, nil
}

// Close ends the stream.
func (s *Stream) Close() error {
	s.stop()
	<-s.stopped
	return errors.Join(s.sockets[0].close(), s.sockets[1].close())
}
