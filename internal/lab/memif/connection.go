package memif

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// The control messages of memif 2.0.
const (
	msgInit uint16 = iota + 3
	msgAddRegion
	msgAddRing
	msgConnect
	_
	msgDisconnect

	messageSize = 128
	version     = 0x0200
)

type initMessage struct {
	Type, Version uint16
	ID            uint32
	L3            bool
}

type regionMessage struct {
	Type, Index uint16
	Size        uint64
}

type ringMessage struct {
	Type, ToServer, Index, Region uint16
	Offset                        uint32
	Log2Slots                     uint8
}

// connection is a client's, with one region of memory. It does not use gomemif, whose rings overlap.
type connection struct {
	control *net.UnixConn
	region  []byte
	rx, tx  []*ring
}

func dial(options Options) (c *connection, err error) {
	c = &connection{}
	if err := options.Enter(func() (err error) {
		c.control, err = net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: "@" + options.Interface})
		return err
	}); err != nil {
		return nil, err
	}
	if err := c.shakeHands(options); err != nil {
		c.hangUp()
		return nil, errors.Join(err, c.unmap())
	}
	return c, nil
}

func (c *connection) shakeHands(options Options) error {
	const patience = 5 * time.Second
	if err := errors.Join(c.control.SetDeadline(time.Now().Add(patience)), c.hear()); err != nil {
		return err
	}
	if err := ask(c, initMessage{Type: msgInit, Version: version, L3: options.L3}); err != nil {
		return err
	}
	queues := max(options.Queues, 1)
	if err := c.share(2 * int(queues) * ringSize); err != nil {
		return err
	}
	for index := range queues {
		if err := errors.Join(c.addRing(&c.tx, 1, index), c.addRing(&c.rx, 0, index)); err != nil {
			return err
		}
	}
	return errors.Join(ask(c, msgConnect), c.control.SetDeadline(time.Time{}))
}

func (c *connection) share(size int) error {
	file, err := unix.MemfdCreate("memif", unix.MFD_ALLOW_SEALING|unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	_, err = unix.FcntlInt(uintptr(file), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	if err := errors.Join(err, unix.Ftruncate(file, int64(size))); err != nil {
		return err
	}
	if c.region, err = unix.Mmap(file, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return err
	}
	return ask(c, regionMessage{Type: msgAddRegion, Size: uint64(size)}, file)
}

func (c *connection) addRing(rings *[]*ring, toServer, index uint16) error {
	interrupt, err := unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return err
	}
	offset := (len(c.rx) + len(c.tx)) * ringSize
	*rings = append(*rings, newRing(c.region, offset, os.NewFile(uintptr(interrupt), "interrupt")))
	return ask(c, ringMessage{Type: msgAddRing, ToServer: toServer, Index: index, Offset: uint32(offset), Log2Slots: log2Slots}, interrupt)
}

func ask[M uint16 | initMessage | regionMessage | ringMessage](c *connection, message M, files ...int) error {
	encoded := make([]byte, messageSize)
	if _, err := binary.Encode(encoded, binary.LittleEndian, message); err != nil {
		return err
	}
	if _, _, err := c.control.WriteMsgUnix(encoded, unix.UnixRights(files...), nil); err != nil {
		return err
	}
	return c.hear()
}

// hear waits for a message, and takes any but a disconnection for consent.
func (c *connection) hear() error {
	const reasonAt = 6
	message := make([]byte, messageSize)
	if _, err := c.control.Read(message); err != nil {
		return err
	}
	if binary.LittleEndian.Uint16(message) == msgDisconnect {
		return fmt.Errorf("the server says: %s", unix.ByteSliceToString(message[reasonAt:]))
	}
	return nil
}

func (c *connection) hangUp() {
	c.control.Close()
	for _, r := range append(c.rx, c.tx...) {
		r.interrupt.Close()
	}
}

// unmap must wait until no ring is in use.
func (c *connection) unmap() error {
	if c.region == nil {
		return nil
	}
	return unix.Munmap(c.region)
}
