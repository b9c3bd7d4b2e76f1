//go:build interop

package seg6

import (
	"net/netip"
	"strings"
)

// block is the chart's, as a SID's text starts with it. Six CSIDs fit behind it.
const block = "5f00:0:"

// entry is the SIDs that share one entry of a segment list.
type entry []netip.Addr

// address writes a container (RFC 9800 §4.1) as text, so as to share nothing with the code under test.
func (e entry) address() netip.Addr {
	if len(e) == 1 {
		return e[0]
	}
	var csids []string
	for _, sid := range e {
		csids = append(csids, strings.Split(strings.TrimSuffix(strings.TrimPrefix(sid.String(), block), "::"), ":")...)
	}
	if len(csids) < 6 {
		csids = append(csids, ":")
	}
	return netip.MustParseAddr(block + strings.Join(csids, ":"))
}

// compressedPath is a path whose entries may be containers.
type compressedPath struct {
	path
	entries []entry
}

func compressed(headend netip.Addr, mode mode, entries ...entry) compressedPath {
	p := compressedPath{path{headend: headend, mode: mode}, entries}
	for _, e := range entries {
		p.segments = append(p.segments, e.address())
	}
	return p
}

// after returns the header that a packet must have once it has visited so many SIDs. A shift changes only the destination.
func (p compressedPath) after(visited int) header {
	i := 0
	for ; visited >= len(p.entries[i]); i++ {
		visited -= len(p.entries[i])
	}
	h := p.path.after(i)
	h.Destination = p.entries[i][visited:].address()
	return h
}
