// Package vpp is the data plane in a stock VPP that runs beside the agent, and goes on forwarding without it. All that
// VPP holds is taken to be ours, but for routes from its CLI. It acts on the calling thread's network namespace, which
// must be VPP's.
package vpp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/trace"
)

// Options say where VPP is, and how it takes its interfaces.
type Options struct {
	// Dir has VPP's api.sock and stats.sock.
	Dir    string
	Driver config.Driver
	Mode   config.VPPMode
	// Changed is called when VPP has come or gone, or a memif has. The next Apply then reads it back.
	Changed func()
}

func (o Options) apiSocket() string { return filepath.Join(o.Dir, "api.sock") }

// DataPlane implements dataplane.DataPlane.
type DataPlane struct {
	options Options
	stop    context.CancelFunc
	stopped chan struct{}
	// life ends with the VPP that is running now.
	life    atomic.Pointer[context.Context]
	trusted atomic.Bool

	mu     sync.Mutex
	lender *lender
	// mirror is nil while there is no VPP that will do.
	mirror *mirror
	// state and layout are those of the last Apply.
	state   dataplane.State
	layout  *layout
	repairs int64
	hung    hang
}

// hang is a VPP that took the connection and said nothing. Each try holds the agent up, so the next one waits.
type hang struct {
	life  context.Context
	until time.Time
	err   error
}

const hangRespite = 20 * time.Second

var _ dataplane.DataPlane = (*DataPlane)(nil)

// Open needs no VPP yet. While there is none, or one that will not do, Apply says so.
func Open(options Options) *DataPlane {
	ctx, stop := context.WithCancel(context.Background())
	d := &DataPlane{options: options, stop: stop, stopped: make(chan struct{}), lender: newLender()}
	d.life.Store(&ctx)
	go d.follow(ctx)
	return d
}

// Apply implements dataplane.DataPlane.
func (d *DataPlane) Apply(state dataplane.State) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	recheck := !d.trusted.Swap(true)
	d.state = state
	// With or without VPP, the stack must keep off its pods.
	lendErr := d.lender.lend(state, d.options.Driver, recheck)
	return errors.Join(lendErr, d.write(recheck))
}

// Steer implements dataplane.DataPlane. VPP serves one request at a time, so it does wait for an Apply that is under way.
func (d *DataPlane) Steer(policies map[dataplane.PolicyKey]dataplane.Policy) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mirror == nil {
		return nil // the next VPP is told by Apply
	}
	d.state.Policies = policies
	return d.write(false)
}

func (d *DataPlane) write(recheck bool) error {
	d.layout = layOut(d.state, d.options, d.lender.loans)
	if err := d.connect(); err != nil {
		return err
	}
	repairs, err := d.mirror.match(d.layout, recheck)
	d.repairs += repairs
	if broken := d.mirror.broken; broken != nil {
		d.disconnect()
		return fmt.Errorf("VPP has stopped answering: %w", broken)
	}
	return err
}

func (d *DataPlane) connect() error {
	if d.mirror != nil && d.mirror.life.Err() == nil {
		return nil
	}
	d.disconnect()
	life, began := *d.life.Load(), time.Now()
	if life == d.hung.life && began.Before(d.hung.until) {
		return d.hung.err
	}
	s, err := dial(life, d.options.apiSocket(), spokenWith(d.options.Driver))
	if err != nil && time.Since(began) >= patience {
		d.hung = hang{life, time.Now().Add(hangRespite), err}
	}
	if err != nil {
		return err
	}
	if d.mirror, err = newMirror(s, d.changed); err != nil {
		s.close()
	}
	return err
}

func (d *DataPlane) disconnect() {
	if d.mirror != nil {
		d.mirror.close()
		d.mirror = nil
	}
}

func (d *DataPlane) changed() {
	if d.Distrust(); d.options.Changed != nil {
		d.options.Changed()
	}
}

// Distrust implements dataplane.DataPlane.
func (d *DataPlane) Distrust() { d.trusted.Store(false) }

// Shortfalls implements dataplane.DataPlane.
func (d *DataPlane) Shortfalls() []dataplane.Shortfall {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mirror == nil {
		return nil
	}
	return slices.Concat(d.layout.shortfalls, d.mirror.queueShortfalls(d.layout))
}

// Trace implements dataplane.DataPlane.
func (d *DataPlane) Trace(trace.Packet) (trace.Result, error) {
	return trace.Result{}, errors.New("VPP serves that network on this node, and has no dry run: use `vppctl trace add` there")
}

// Version returns that of the VPP at hand, if there is one.
func (d *DataPlane) Version() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mirror == nil {
		return ""
	}
	return d.mirror.version
}

// Close lets go of VPP, which goes on forwarding.
func (d *DataPlane) Close() error {
	d.stop()
	<-d.stopped
	d.mu.Lock()
	defer d.mu.Unlock()
	d.disconnect()
	return nil
}

// Remove takes away what the data plane has put in the node's own stack. It needs no VPP.
func Remove() error { return host.NewLender().TakeBack() }
