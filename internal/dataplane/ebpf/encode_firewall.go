package ebpf

import (
	"encoding/binary"
	"net/netip"

	"sixlane.dev/sixlane/internal/dataplane"
)

type encodedRules struct {
	peers map[bpfPeerKey]uint64
	ports map[bpfPortKey]bool
}

// fixedBits come before the address or the port in a key.
const fixedBits = 32 + 64

func encodePeer(rules uint64, prefix netip.Prefix) bpfPeerKey {
	key := bpfPeerKey{Bits: fixedBits + mappedBits(prefix), Rules: rules, Address: encodeAddr(prefix.Addr())}
	if prefix.Addr().Is4() {
		key.Ipv4 = 1
	}
	return key
}

func encodeRules(all map[dataplane.RulesID]dataplane.Rules) encodedRules {
	e := encodedRules{map[bpfPeerKey]uint64{}, map[bpfPortKey]bool{}}
	sets := map[uint64]*dataplane.Ports{}
	for id, rules := range all {
		for prefix, ports := range rules {
			e.peers[encodePeer(uint64(id), prefix)], sets[ports.ID] = ports.ID, ports
		}
	}
	for id, ports := range sets {
		for prefix := range ports.Prefixes() {
			key := bpfPortKey{Bits: uint32(fixedBits + prefix.Bits), Protocol: uint32(prefix.Protocol), Set: id}
			binary.BigEndian.PutUint16(key.Port[:], prefix.Port)
			e.ports[key] = true
		}
	}
	return e
}
