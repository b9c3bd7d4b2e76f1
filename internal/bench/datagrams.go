package bench

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	payloadSize = 64
	// batchSize spreads the cost of a system call thin, and fits the default receive buffer three times over.
	batchSize = 64
)

// datagrams is one UDP flow. Each datagram is a packet of its own all the way: there is no UDP GSO.
type datagrams struct {
	client, server socket
	sent, received []message
	payload        []byte
	closers
}

func newDatagrams() *datagrams {
	return &datagrams{
		sent: newBatch(batchSize, payloadSize), received: newBatch(batchSize, payloadSize), payload: make([]byte, payloadSize),
	}
}

func openDatagrams(client, server pod) (*datagrams, error) {
	d := newDatagrams()
	if err := d.connect(client, server); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func openServiceDatagrams(r *rig) (*datagrams, error) {
	d := newDatagrams()
	if err := d.connectToService(r); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// connectToService takes for its server whichever backend gets the first datagram.
func (d *datagrams) connectToService(r *rig) error {
	servers, err := openBackends(r.server(), unix.SOCK_DGRAM, udpPort)
	if err != nil {
		return err
	}
	d.add(servers)
	if d.client, err = r.client().open(unix.SOCK_DGRAM); err != nil {
		return err
	}
	d.add(d.client)
	if err := d.client.connect(socketAddress(r.destination(udpPort, 0))); err != nil {
		return err
	}
	if _, err := d.client.send(d.payload); err != nil {
		return err
	}
	backend, err := servers.chosen(patience)
	if err != nil {
		return err
	}
	d.server = servers.socket(backend)
	_, sender, err := unix.Recvfrom(int(d.server), d.payload, 0)
	if err != nil {
		return err
	}
	if err := d.server.connect(sender); err != nil {
		return err
	}
	return d.roundTrip()
}

func (d *datagrams) connect(client, server pod) (err error) {
	if d.client, err = client.open(unix.SOCK_DGRAM); err != nil {
		return err
	}
	d.add(d.client)
	if d.server, err = server.open(unix.SOCK_DGRAM); err != nil {
		return err
	}
	d.add(d.server)
	if err := errors.Join(d.client.connectTo(d.server), d.server.connectTo(d.client)); err != nil {
		return err
	}
	// Once it has seen a reply, conntrack treats the flow as established.
	return d.roundTrip()
}

// carry sends one batch and receives all of it. It returns the datagrams carried.
func (d *datagrams) carry() (int, error) {
	sent, err := d.client.sendBatch(d.sent)
	if err != nil {
		return 0, err
	}
	for got := 0; got < sent; {
		n, err := d.server.receiveBatch(d.received[got:sent])
		if err != nil {
			return 0, fmt.Errorf("after %d of %d datagrams: %w", got, sent, err)
		}
		got += n
	}
	return sent, nil
}

func (d *datagrams) roundTrip() error {
	if err := d.pass(d.client, d.server); err != nil {
		return err
	}
	return d.pass(d.server, d.client)
}

func (d *datagrams) pass(from, to socket) error {
	if _, err := from.send(d.payload); err != nil {
		return err
	}
	_, err := to.receive(d.payload)
	return err
}
