package srv6

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
)

// csidLen is the length in bytes of every compressed SID: the one that RFC 9800 §4.1 makes mandatory.
const csidLen = 2

// CSIDBlocks are the locator blocks whose SIDs have the NEXT-CSID flavour (RFC 9800 §4.1). With none, nothing is
// compressed.
type CSIDBlocks []netip.Prefix

// container is a block, then one or more CSIDs, then zeros (RFC 9800 §4.1, figure 1).
type container struct {
	block netip.Prefix
	csids []byte
}

// open says whether a SID can be compressed. A CSID of zero ends a container, so none may follow one.
func (blocks CSIDBlocks) open(sid netip.Addr) (container, bool) {
	i := slices.IndexFunc(blocks, func(block netip.Prefix) bool { return block.Contains(sid) })
	if i < 0 {
		return container{}, false
	}
	rest := sid.AsSlice()[blocks[i].Bits()/8:]
	used := 0
	for used < len(rest) && rest[used]|rest[used+1] != 0 {
		used += csidLen
	}
	return container{blocks[i], rest[:used]}, used > 0 && len(bytes.Trim(rest[used:], "\x00")) == 0
}

// end is the offset of the first free byte.
func (c container) end() int { return c.block.Bits()/8 + len(c.csids) }

func (c container) hasRoomFor(next container) bool {
	return c.block == next.block && c.end()+len(next.csids) <= segmentLen
}

// Compress packs each run of compressible SIDs into as few containers as will hold it (RFC 9800 §6.2).
func (blocks CSIDBlocks) Compress(sids []netip.Addr) (packed []netip.Addr) {
	for _, sid := range sids {
		if n := len(packed); n > 0 {
			last, lastOK := blocks.open(packed[n-1])
			if next, ok := blocks.open(sid); ok && lastOK && last.hasRoomFor(next) {
				packed[n-1] = withBytes(packed[n-1], last.end(), next.csids)
				continue
			}
		}
		packed = append(packed, sid)
	}
	return packed
}

func withBytes(addr netip.Addr, offset int, with []byte) netip.Addr {
	all := addr.As16()
	copy(all[offset:], with)
	return netip.AddrFrom16(all)
}

// Joint is where a tunnel's SID goes in a list's last container. The zero Joint is none.
type Joint struct {
	// The node and the function are at offset From in the SID, and go to offset To.
	From, To uint8
}

// jointLen is the length of what a Joint takes.
const jointLen = (NodeBits + FunctionBits) / 8

// JoinsIn returns the block of the containers whose Joint can take a SID, if there is one.
func (blocks CSIDBlocks) JoinsIn(sid netip.Addr) netip.Prefix {
	if c, ok := blocks.open(sid); ok && len(c.csids) == jointLen {
		return c.block
	}
	return netip.Prefix{}
}

// Pack compresses a list that may end in any of some tunnels. If the SID of each would fit in the last container,
// the list gets a Joint.
func (blocks CSIDBlocks) Pack(list SegmentList, tunnels ...Tunnel) SegmentList {
	if list.End.IsValid() {
		all := blocks.Compress(append(slices.Clone(list.Waypoints), list.End))
		list.Waypoints, list.End = all[:len(all)-1], all[len(all)-1]
		return list
	}
	list.Waypoints = blocks.Compress(list.Waypoints)
	if len(list.Waypoints) == 0 || len(tunnels) == 0 {
		return list
	}
	last, fits := blocks.open(list.Waypoints[len(list.Waypoints)-1])
	for _, tunnel := range tunnels {
		fits = fits && tunnel.Routable && blocks.JoinsIn(tunnel.SID) == last.block && last.end()+jointLen <= segmentLen
	}
	if fits {
		list.Joint = Joint{From: uint8(last.block.Bits() / 8), To: uint8(last.end())}
	}
	return list
}

// Expand returns the SIDs that a segment holds. It takes a CSID from functionEnd up for a function of the one before.
func (blocks CSIDBlocks) Expand(segment netip.Addr) (sids []netip.Addr) {
	c, compressed := blocks.open(segment)
	if !compressed {
		return []netip.Addr{segment}
	}
	for rest := c.csids; len(rest) > 0; {
		length := csidLen
		if len(rest) > csidLen && binary.BigEndian.Uint16(rest[csidLen:]) >= functionEnd {
			length += csidLen
		}
		sids, rest = append(sids, withBytes(c.block.Addr(), c.block.Bits()/8, rest[:length])), rest[length:]
	}
	return sids
}
