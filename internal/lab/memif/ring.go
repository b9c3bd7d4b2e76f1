package memif

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"
)

const (
	log2Slots = 10
	slots     = 1 << log2Slots
	// bufferSize holds a jumbo frame, so that no packet needs a chain of buffers.
	bufferSize = 10240

	cookie                             = 0x3e31f20
	flagsAndHead, tailAt, descriptorAt = 4, 64, 128
	descriptorSize, lengthAt, offsetAt = 16, 4, 8
	buffersAt                          = descriptorAt + slots*descriptorSize
	// ringSize is a ring with its buffers.
	ringSize = buffersAt + slots*bufferSize
)

// ring is a queue in one direction. The client always moves its head, and the server its tail.
type ring struct {
	memory    []byte
	interrupt *os.File
	// head is the client's own copy, and taken is how far it has read.
	head, taken uint16
}

func newRing(region []byte, offset int, interrupt *os.File) *ring {
	r := &ring{memory: region[offset:][:ringSize], interrupt: interrupt}
	binary.LittleEndian.PutUint32(r.memory, cookie)
	for slot := range uint16(slots) {
		binary.LittleEndian.PutUint32(r.descriptor(slot)[offsetAt:], uint32(offset+buffersAt+int(slot)*bufferSize))
	}
	return r
}

func (r *ring) descriptor(slot uint16) []byte {
	return r.memory[descriptorAt+int(slot%slots)*descriptorSize:]
}

func (r *ring) buffer(slot uint16) []byte {
	return r.memory[buffersAt+int(slot%slots)*bufferSize:][:bufferSize]
}

func (r *ring) word(offset int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&r.memory[offset]))
}

func (r *ring) tail() uint16 { return uint16(r.word(tailAt).Load()) }

func (r *ring) isEmpty() bool { return r.head == r.tail() }

// offer hands the server the buffer at the head. The head shares its word with flags that the server may set.
func (r *ring) offer(length int) {
	binary.LittleEndian.PutUint32(r.descriptor(r.head)[lengthAt:], uint32(length))
	r.head++
	for word := r.word(flagsAndHead); ; {
		if old := word.Load(); word.CompareAndSwap(old, old&0xffff|uint32(r.head)<<16) {
			return
		}
	}
}

// send loses the packet if the ring is full, as a wire's queue would.
func (r *ring) send(packet []byte) {
	if r.head-r.tail() < slots {
		r.offer(copy(r.buffer(r.head), packet))
		_, _ = r.interrupt.Write(binary.NativeEndian.AppendUint64(nil, 1)) // it fails only once the connection has ended
	}
}

// receive delivers packets until the interrupt's file is closed.
func (r *ring) receive(deliver func([]byte)) {
	for range slots {
		r.offer(bufferSize)
	}
	for count := make([]byte, 8); ; {
		for ; r.taken != r.tail(); r.taken++ {
			deliver(r.buffer(r.taken)[:binary.LittleEndian.Uint32(r.descriptor(r.taken)[lengthAt:])])
			r.offer(bufferSize)
		}
		if _, err := r.interrupt.Read(count); err != nil {
			return
		}
	}
}
