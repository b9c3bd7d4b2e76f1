// Package memif plays the program in a pod that has a memif. Behind the memif it puts a network namespace of its own with
// the pod's addresses, so that Linux is the stack and any program can be the client or the server.
package memif

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"
)

// Options must agree with the pod's annotation. The peer is always the client.
type Options struct {
	// Interface is the pod's, such as memif1.
	Interface string
	L3        bool
	// Queues in each direction; 0 means 1.
	Queues uint16
	// Enter calls a function in the pod's network namespace.
	Enter func(func() error) error
}

// Peer carries packets between a memif and its stack, and dials again whenever it is cut off.
type Peer struct {
	stack *stack
	stop  context.CancelFunc
	work  sync.WaitGroup

	// mutex keeps the rings from being unmapped while they are in use.
	mutex   sync.Mutex
	tx      []*ring
	problem error
}

const redialInterval = 100 * time.Millisecond

// Start returns at once, and connects when it can.
func Start(options Options) (*Peer, error) {
	stack, err := newStack(options)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Peer{stack: stack, stop: stop, problem: errors.New("the server has not answered")}
	p.work.Go(p.send)
	p.work.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(redialInterval) {
			p.set(nil, p.converse(ctx, options))
		}
	})
	return p, nil
}

// Namespace is the path of the stack's network namespace.
func (p *Peer) Namespace() string { return p.stack.path() }

// Problem says why there is no connection, if there is none.
func (p *Peer) Problem() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.problem
}

// Close hangs up, and removes the stack.
func (p *Peer) Close() error {
	p.stop()
	err := p.stack.close()
	p.work.Wait()
	return err
}

func (p *Peer) set(tx []*ring, problem error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tx, p.problem = tx, problem
}

// converse lasts as long as one connection, and says what ended that.
func (p *Peer) converse(ctx context.Context, options Options) error {
	c, err := dial(options)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.control.Close() })()
	var receivers sync.WaitGroup
	for _, r := range c.rx {
		// What the stack refuses is lost, as on a wire.
		receivers.Go(func() { r.receive(func(packet []byte) { _, _ = p.stack.device.Write(packet) }) })
	}
	p.set(c.tx, nil)
	for err == nil {
		err = c.hear()
	}
	p.set(nil, err)
	c.hangUp()
	receivers.Wait()
	return errors.Join(err, c.unmap())
}

// send takes the queues in turn, so that one which the far end does not read is missed. It moves on only from an empty
// one, which keeps packets in order. It ends when the stack is closed.
func (p *Peer) send() {
	buffer := make([]byte, math.MaxUint16)
	for turn := 0; ; {
		length, err := p.stack.device.Read(buffer)
		if err != nil {
			return
		}
		p.mutex.Lock()
		if len(p.tx) > 0 {
			if p.tx[turn%len(p.tx)].isEmpty() {
				turn++
			}
			p.tx[turn%len(p.tx)].send(buffer[:length])
		}
		p.mutex.Unlock()
	}
}
