package vpp

import (
	"context"
	"io"
	"net"
	"time"
)

// knockInterval is how often we look for a VPP while there is none.
const knockInterval = 100 * time.Millisecond

// follow holds an idle connection to each VPP in turn, which ends the moment that VPP does.
func (d *DataPlane) follow(ctx context.Context) {
	defer close(d.stopped)
	for {
		if witness, err := new(net.Dialer).DialContext(ctx, "unix", d.options.apiSocket()); err == nil {
			life, end := context.WithCancel(ctx)
			context.AfterFunc(life, func() { witness.Close() })
			d.life.Store(&life)
			d.changed()
			_, _ = io.Copy(io.Discard, witness) // VPP says nothing, and any end is the same to us
			d.life.Store(&ctx)
			end()
			d.changed()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(knockInterval):
		}
	}
}
