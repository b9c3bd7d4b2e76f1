// Package memif plays the program in a pod that has a memif. Behind the memif it puts a network namespace of its own with
// the pod's addresses, so that Linux is the stack and any program can be the client or the server.
package memif

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	gomemif "go.fd.io/govpp/extras/gomemif/memif"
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
	stack  *stack
	socket *gomemif.Socket
	memif  *gomemif.Interface
	stop   context.CancelFunc
	work   sync.WaitGroup

	// mutex keeps the queues from being unmapped while they are in use.
	mutex  sync.Mutex
	rx, tx []*gomemif.Queue
}

const (
	redialInterval = 100 * time.Millisecond
	// pollInterval stands in for interrupts, which gomemif takes on one queue only.
	pollInterval = time.Millisecond
)

// Start returns at once, and connects when it can.
func Start(options Options) (p *Peer, err error) {
	p = &Peer{}
	if p.stack, err = newStack(options); err != nil {
		return nil, err
	}
	arguments := gomemif.Arguments{
		Name: options.Interface, MemoryConfig: gomemif.MemoryConfig{NumQueuePairs: options.Queues},
		ConnectedFunc: p.takeQueues, DisconnectedFunc: p.dropQueues,
	}
	if options.L3 {
		arguments.Mode = gomemif.InterfaceModeIp
	}
	if p.socket, err = gomemif.NewSocket("sixlane-lab", "@"+options.Interface); err == nil {
		p.memif, err = p.socket.NewInterface(&arguments)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making the memif: %w", err), p.stack.close())
	}
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	p.work.Go(func() { p.keepConnected(ctx, options.Enter) })
	p.work.Go(func() { p.receive(ctx) })
	p.work.Go(p.send)
	return p, nil
}

// Namespace is the path of the stack's network namespace.
func (p *Peer) Namespace() string { return p.stack.path() }

// Queues says how many the connection has in each direction, which is 0 while there is none.
func (p *Peer) Queues() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.tx)
}

// Close hangs up, and removes the stack.
func (p *Peer) Close() error {
	p.stop()
	err := p.stack.close()
	p.work.Wait()
	return errors.Join(err, p.socket.Delete())
}

func (p *Peer) keepConnected(ctx context.Context, enter func(func() error) error) {
	// A hang-up or a refusal only calls for another try.
	mishaps := make(chan error, 16)
	p.socket.StartPolling(mishaps)
	defer p.socket.StopPolling() //nolint:errcheck // it only writes to an eventfd
	for ticks := time.Tick(redialInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-mishaps:
		case <-ticks:
			if !p.memif.IsConnecting() {
				_ = enter(p.memif.RequestConnection)
			}
		}
	}
}

func (p *Peer) takeQueues(memif *gomemif.Interface) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i := range int(memif.GetMemoryConfig().NumQueuePairs) {
		rx, rxErr := memif.GetRxQueue(i)
		tx, txErr := memif.GetTxQueue(i)
		if err := errors.Join(rxErr, txErr); err != nil {
			return err
		}
		p.rx, p.tx = append(p.rx, rx), append(p.tx, tx)
	}
	return nil
}

func (p *Peer) dropQueues(*gomemif.Interface) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.rx, p.tx = nil, nil
	return nil
}

func (p *Peer) receive(ctx context.Context) {
	buffer := make([]byte, math.MaxUint16)
	for ctx.Err() == nil {
		length := p.read(buffer)
		if length == 0 {
			time.Sleep(pollInterval)
			continue
		}
		_, _ = p.stack.device.Write(buffer[:length]) // what the stack refuses is lost, as on a wire
	}
}

func (p *Peer) read(buffer []byte) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, queue := range p.rx {
		if length, err := queue.ReadPacket(buffer); err == nil && length > 0 {
			return length
		}
	}
	return 0
}

// send takes the queues in turn, so that one which the far end does not read is missed. It ends when the stack is closed.
func (p *Peer) send() {
	buffer := make([]byte, math.MaxUint16)
	for turn := 0; ; turn++ {
		length, err := p.stack.device.Read(buffer)
		if err != nil {
			return
		}
		p.mutex.Lock()
		if len(p.tx) > 0 {
			p.tx[turn%len(p.tx)].WritePacket(buffer[:length])
		}
		p.mutex.Unlock()
	}
}
