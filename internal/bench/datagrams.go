package bench

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	payloadSize = 64
	// batchSize spreads the cost of a system call thin.
	batchSize = 64
	// gsoBytes bounds a batch of large datagrams to as much as a GSO packet.
	gsoBytes = 64 << 10
	// receiveBuffer holds any batch, though the kernel may charge 32 KiB for one jumbo datagram.
	receiveBuffer = 1 << 20
	// udpHeaders are IPv4's and UDP's.
	udpHeaders = 20 + 8
)

// datagrams is one UDP flow. Each datagram is a packet of its own all the way: there is no UDP GSO.
type datagrams struct {
	client, server socket
	sent, received []message
	payload        []byte
	closers
}

func newDatagrams(batch, size int) *datagrams {
	return &datagrams{sent: newBatch(batch, size), received: newBatch(batch, size), payload: make([]byte, size)}
}

func openDatagrams(client, server pod) (*datagrams, error) {
	d := newDatagrams(batchSize, payloadSize)
	return d.establish(d.connect(client, server))
}

// openDatagrams goes to the measured Service, if the rig has one.
func (r *rig) openDatagrams(batch, size int) (*datagrams, error) {
	d := newDatagrams(batch, size)
	if r.variant.serving.services == 0 {
		return d.establish(d.connect(r.client(), r.server()))
	}
	return d.establish(d.connectToService(r))
}

// establish follows connecting with a round trip: once it has seen a reply, conntrack treats the flow as established.
func (d *datagrams) establish(err error) (*datagrams, error) {
	if err == nil {
		err = errors.Join(unix.SetsockoptInt(int(d.server), unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, receiveBuffer), d.roundTrip())
	}
	if err != nil {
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
	return d.server.connect(sender)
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
	return errors.Join(d.client.connectTo(d.server), d.server.connectTo(d.client))
}

// send sends one batch, and returns its datagrams.
func (d *datagrams) send() (int, error) { return d.client.sendBatch(d.sent) }

func (d *datagrams) receive(sent int) error {
	for got := 0; got < sent; {
		n, err := d.server.receiveBatch(d.received[got:sent])
		if err != nil {
			return fmt.Errorf("after %d of %d datagrams: %w", got, sent, err)
		}
		got += n
	}
	return nil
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
