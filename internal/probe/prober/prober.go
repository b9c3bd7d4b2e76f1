// Package prober runs a probe.Monitor on the node: one timer, one raw socket, and the data plane's answers.
package prober

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/probe"
	"sixlane.dev/sixlane/internal/wake"
)

// Options are what a Prober is opened with.
type Options struct {
	Settings probe.Settings
	Answers  dataplane.Answers
	// Earlier is what the last agent knew.
	Earlier probe.Health
	// Changed is called when Health has changed. It must not block.
	Changed func()
}

// Prober is safe for concurrent use.
type Prober struct {
	changed    func()
	retargeted wake.Signal
	health     atomic.Pointer[probe.Health]

	mu      sync.Mutex
	wire    *wire
	monitor *probe.Monitor
}

// Open returns a Prober with no targets, in the calling thread's network namespace.
func Open(options Options) (*Prober, error) {
	wire, err := openWire(options.Answers)
	if err != nil {
		return nil, err
	}
	var token [8]byte
	rand.Read(token[:])
	p := &Prober{
		changed: options.Changed, retargeted: wake.New(), wire: wire,
		monitor: probe.NewMonitor(options.Settings, binary.BigEndian.Uint64(token[:]), options.Earlier),
	}
	p.share()
	return p, nil
}

// Close is for after Run has returned.
func (p *Prober) Close() error { return p.wire.close() }

// Set replaces the targets.
func (p *Prober) Set(targets []probe.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.monitor.Set(targets, p.wire.Now())
	p.share()
	p.retargeted.Raise()
}

// Health never waits.
func (p *Prober) Health() probe.Health { return *p.health.Load() }

func (p *Prober) share() {
	health := p.monitor.Health()
	p.health.Store(&health)
}

// Read returns all that is known of a target.
func (p *Prober) Read(id probe.ID) probe.Reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.monitor.Read(id)
}

// Run probes until the context ends, or answers cannot be read. With no targets it sleeps.
func (p *Prober) Run(ctx context.Context) error {
	timer := time.NewTimer(0)
	for p.wire.broken == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.retargeted:
		case <-timer.C:
		}
		p.step(timer)
	}
	return p.wire.broken
}

func (p *Prober) step(timer *time.Timer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if due, ever := p.monitor.Due(); ever && due <= p.wire.Now() {
		if p.monitor.Tick(p.wire) && p.wire.broken == nil {
			p.share()
			p.changed()
		}
		p.monitor.Send(p.wire)
	}
	if due, ever := p.monitor.Due(); ever {
		timer.Reset(due - p.wire.Now())
	} else {
		timer.Stop()
	}
}
