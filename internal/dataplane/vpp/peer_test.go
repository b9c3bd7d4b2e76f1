package vpp

import (
	"os"
	"sync"
	"testing"
	"time"

	gomemif "go.fd.io/govpp/extras/gomemif/memif"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/dataplane/suite"
	"sixlane.dev/sixlane/internal/testenv"
)

// peers are the programs behind the pods' memifs.
type peers map[*suite.Port]*peer

func newPeers(t testing.TB) peers {
	all := peers{}
	t.Cleanup(all.hangUp)
	return all
}

func (all peers) hangUp() {
	for port, p := range all {
		p.close()
		delete(all, port)
	}
}

// connect dials anew, since VPP may have replaced any of the memifs.
func (all peers) connect(n *suite.Node, state dataplane.State) {
	ends := map[string]dataplane.PodEnd{}
	for _, pod := range state.Attachments {
		ends[pod.Link.Name] = pod.End
	}
	for _, proxy := range state.Chains.Proxies {
		ends[proxy.Link.Name] = proxy.End
	}
	all.hangUp()
	for _, port := range n.Pods() {
		if end := ends[port.Link.Name]; end.Memif != nil {
			all[port] = newPeer(n, port, end, gomemif.MemoryConfig{Log2RingSize: 8})
		}
	}
}

// peer is gomemif, as a client.
type peer struct {
	socket *gomemif.Socket
	memif  *gomemif.Interface
	done   chan struct{}

	// mu keeps the queues from being unmapped while they are in use.
	mu     sync.Mutex
	rx, tx *gomemif.Queue
}

func newPeer(n *suite.Node, port *suite.Port, end dataplane.PodEnd, queues gomemif.MemoryConfig) *peer {
	p := &peer{done: make(chan struct{})}
	arguments := &gomemif.Arguments{MemoryConfig: queues, ConnectedFunc: p.takeQueues, DisconnectedFunc: p.dropQueues}
	header := 0
	if end.Memif.L3 {
		arguments.Mode, header = gomemif.InterfaceModeIp, 14
	}
	testenv.Eventually(n, "the memif of "+port.Pod+" is connected", func() bool {
		if p.memif == nil || !p.memif.IsConnecting() { // VPP may not have noticed the last peer go
			testenv.Must(n, inPod(end, func() error { return p.dial(end.Name, arguments) }))
			time.Sleep(time.Millisecond)
		}
		return p.use(func() {})
	})

	port.Write = func(frame []byte) error {
		if !p.use(func() { p.tx.WritePacket(frame[header:]) }) {
			return os.ErrClosed
		}
		return nil
	}
	addressed := [12]byte(append(port.MAC[:], port.MAC[:]...))
	go p.receive(func(packet []byte) {
		if end.Memif.L3 {
			packet = suite.Framed(addressed, packet)
		}
		n.Arrive(port, packet)
	})
	return p
}

// dial starts afresh, and polls last. If gomemif saw a refusal before its request had returned, it would wait for ever.
func (p *peer) dial(name string, arguments *gomemif.Arguments) (err error) {
	if p.socket != nil {
		p.hangUp()
	}
	if p.socket, err = gomemif.NewSocket("test", "@"+name); err != nil {
		return err
	}
	if p.memif, err = p.socket.NewInterface(arguments); err != nil {
		return err
	}
	_ = p.memif.RequestConnection() // the caller tries again
	p.socket.StartPolling(make(chan error, 1024))
	return nil
}

// use does nothing while there is no connection, and says so.
func (p *peer) use(queues func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rx != nil {
		queues()
	}
	return p.rx != nil
}

func (p *peer) takeQueues(memif *gomemif.Interface) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tx, err = memif.GetTxQueue(0); err == nil {
		p.rx, err = memif.GetRxQueue(0)
	}
	if err == nil {
		_, err = p.rx.ReadPacket(make([]byte, 0xffff)) // which gives VPP its first buffers
	}
	return err
}

func (p *peer) dropQueues(*gomemif.Interface) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rx, p.tx = nil, nil
	return nil
}

func (p *peer) receive(each func([]byte)) {
	buffer := make([]byte, 0xffff)
	for ticks := time.Tick(time.Millisecond); ; {
		select {
		case <-p.done:
			return
		case <-ticks:
		}
		length := 0
		if p.use(func() { length, _ = p.rx.ReadPacket(buffer) }); length > 0 {
			each(append([]byte(nil), buffer[:length]...))
		}
	}
}

func (p *peer) close() {
	close(p.done)
	p.hangUp()
}

func (p *peer) hangUp() {
	_ = p.socket.StopPolling()
	_ = p.socket.Delete() // VPP may have hung up first
}
