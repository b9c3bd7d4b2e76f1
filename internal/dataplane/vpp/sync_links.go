package vpp

import (
	"errors"
	"regexp"

	"go.fd.io/govpp/api"
	"go.fd.io/govpp/binapi/abf"
	interfaces "go.fd.io/govpp/binapi/interface"
	"go.fd.io/govpp/binapi/interface_types"
	"go.fd.io/govpp/binapi/memif"
	"go.fd.io/govpp/binapi/sr"
	"go.fd.io/govpp/binapi/sr_types"
	"go.fd.io/govpp/binapi/urpf"

	"sixlane.dev/sixlane/internal/dataplane"
)

// directory has VPP's interfaces.
type directory struct {
	indexes map[link]index
	names   map[index]link
	// details are as of the last reading.
	details map[index]*interfaces.SwInterfaceDetails
}

func (d *directory) add(l link, details *interfaces.SwInterfaceDetails) {
	d.indexes[l], d.names[details.SwIfIndex], d.details[details.SwIfIndex] = details.SwIfIndex, l, details
}

func (d *directory) forget(l link) {
	if i, known := d.indexes[l]; known {
		delete(d.names, i)
		delete(d.details, i)
		delete(d.indexes, l)
	}
}

// on changes something about a link. If that fails, the link does not come up.
func (m *mirror) on(l link, change func(index) error) error {
	i, exists := m.links.indexes[l]
	if !exists {
		return errNoLink
	}
	return m.blame(l, change(i))
}

// set is on, for a change that takes one request.
func (m *mirror) set(l link, request func(index) api.Message) error {
	return m.on(l, func(i index) error { return m.do(request(i)) })
}

func (m *mirror) blame(l link, err error) error {
	if err == nil {
		return nil
	}
	m.spoiled[l] = true
	if owner, has := m.wanted.owners[l]; has {
		return dataplane.InterfaceError{Link: owner.veth, Err: err}
	}
	return err
}

// madeByRequest matches the names of the interfaces that someone must have asked VPP for.
var madeByRequest = regexp.MustCompile(`^(host-|` + xdpPrefix + `|(loop|pipe|memif|tun|ipip|vxlan_tunnel)\d)`)

// learn gives an interface with no tag a name that no layout has.
func (m *mirror) learn(details *interfaces.SwInterfaceDetails) (l link, ours bool) {
	if parent := index(details.SupSwIfIndex); parent != details.SwIfIndex {
		l = m.links.names[parent].end(details.SubID)
	} else if _, twice := m.links.indexes[link(details.Tag)]; details.Tag == "" || twice {
		l, ours = link(details.InterfaceName), madeByRequest.MatchString(details.InterfaceName)
	} else {
		l, ours = link(details.Tag), true
	}
	m.links.add(l, details)
	return l, ours
}

func (m *mirror) readLinks(filter *interfaces.SwInterfaceDump, found func(link)) error {
	var ends []*interfaces.SwInterfaceDetails
	err := dump(m.session, filter, func(details *interfaces.SwInterfaceDetails) {
		if index(details.SupSwIfIndex) != details.SwIfIndex {
			ends = append(ends, details)
		} else if l, ours := m.learn(details); ours {
			found(l)
		}
	})
	for _, details := range ends {
		m.learn(details)
	}
	return err
}

func (m *mirror) deviceSection() syncer {
	return &section[link, device]{
		name: "interfaces", wanted: func(l *layout) map[link]device { return l.devices },
		same: func(_, _ device) bool { return true }, // the name says it all
		read: func(held map[link]device) error {
			m.links = directory{map[link]index{}, map[index]link{}, map[index]*interfaces.SwInterfaceDetails{}}
			return m.readLinks(&interfaces.SwInterfaceDump{SwIfIndex: index(none)}, func(l link) { held[l] = nil })
		},
		put: func(l link, dev device) error { return m.blame(l, m.makeLink(l, dev)) },
		remove: func(l link, _ device) error {
			i, exists := m.links.indexes[l]
			if !exists {
				return nil // VPP started with it, and it has just been given a new name
			}
			err := m.deleteInterface(i, m.links.details[i].InterfaceName)
			if err == nil {
				m.links.forget(l)
				m.links.forget(l.end(0))
				m.links.forget(l.end(1))
			}
			return err
		},
	}
}

func (m *mirror) makeLink(l link, dev device) error {
	i, err := dev.create(m)
	if err != nil {
		return err
	}
	if err := errors.Join(m.clearRemains(i), m.do(&interfaces.SwInterfaceTagAddDel{IsAdd: true, SwIfIndex: i, Tag: string(l)})); err != nil {
		return err
	}
	m.links.forget(m.links.names[i])
	if err := m.readLinks(&interfaces.SwInterfaceDump{SwIfIndex: i}, func(link) {}); err != nil || dev != (pipePair{}) {
		return err
	}
	ends := &interfaces.SwInterfaceDump{SwIfIndex: index(none), NameFilterValid: true, NameFilter: m.links.details[i].InterfaceName + "."}
	return m.readLinks(ends, func(link) {})
}

// clearRemains removes what VPP has kept of an interface that someone deleted, and whose index a new one has. VPP would
// take it as done already.
func (m *mirror) clearRemains(i index) error {
	err := m.detach(func(a abf.AbfItfAttach) bool { return a.SwIfIndex == i })
	var requests []api.Message
	for _, ipv6 := range []bool{false, true} {
		requests = append(requests, &urpf.UrpfUpdateV2{SwIfIndex: i, IsInput: true, Af: encodeFamily(ipv6), TableID: none})
	}
	_ = m.do(&sr.SrSteeringAddDel{IsDel: true, SwIfIndex: i, TrafficType: sr_types.SR_STEER_API_L2}) // which fails if there is none
	return errors.Join(err, m.do(requests...))
}

func (m *mirror) socketSection() syncer {
	return &section[uint32, string]{
		name: "memif sockets", wanted: func(l *layout) map[uint32]string { return l.sockets },
		same: func(_, _ string) bool { return true }, // each goes by an index that the kernel does not give out twice
		read: func(held map[uint32]string) error {
			return dump(m.session, &memif.MemifSocketFilenameDump{}, func(d *memif.MemifSocketFilenameDetails) {
				if d.SocketID != 0 { // which VPP always has
					held[d.SocketID] = d.SocketFilename
				}
			})
		},
		put: func(id uint32, name string) error {
			return m.do(&memif.MemifSocketFilenameAddDelV2{IsAdd: true, SocketID: id, SocketFilename: name})
		},
		remove: func(id uint32, _ string) error { return m.do(&memif.MemifSocketFilenameAddDelV2{SocketID: id}) },
	}
}

// upSection comes after all that guards a link.
func (m *mirror) upSection() syncer {
	return switches("interfaces", func(l *layout) map[link]struct{} { return l.up },
		func(found func(link)) error {
			for i, details := range m.links.details {
				if details.Flags&interface_types.IF_STATUS_API_FLAG_ADMIN_UP != 0 {
					found(m.links.names[i])
				}
			}
			return nil
		},
		func(l link, up bool) error {
			request := &interfaces.SwInterfaceSetFlags{}
			if up && m.spoiled[l] {
				return errNoLink
			} else if up {
				request.Flags = interface_types.IF_STATUS_API_FLAG_ADMIN_UP
			}
			return m.set(l, func(i index) api.Message { request.SwIfIndex = i; return request })
		})
}
