package vpp

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.fd.io/govpp/api"
	"go.fd.io/govpp/binapi/abf"
	"go.fd.io/govpp/binapi/acl"
	"go.fd.io/govpp/binapi/acl_types"
	"go.fd.io/govpp/binapi/fib_types"
)

func (m *mirror) aclSection() syncer {
	return &section[aclName, []acl_types.ACLRule]{
		name: "ACLs", wanted: func(l *layout) map[aclName][]acl_types.ACLRule { return l.acls },
		same: slices.Equal[[]acl_types.ACLRule],
		read: func(held map[aclName][]acl_types.ACLRule) error {
			m.aclIndexes = map[aclName]uint32{}
			return dump(m.session, &acl.ACLDump{ACLIndex: none}, func(d *acl.ACLDetails) {
				name := aclName(d.Tag)
				if _, twice := held[name]; twice {
					name = aclName(fmt.Sprint(d.ACLIndex))
				}
				held[name], m.aclIndexes[name] = d.R, d.ACLIndex
			})
		},
		put: func(name aclName, rules []acl_types.ACLRule) error {
			request, reply := &acl.ACLAddReplace{ACLIndex: none, Tag: string(name), R: rules}, &acl.ACLAddReplaceReply{}
			if i, exists := m.aclIndexes[name]; exists {
				request.ACLIndex = i
			}
			err := m.call(request, reply)
			if err == nil {
				m.aclIndexes[name] = reply.ACLIndex
			}
			return err
		},
		remove: func(name aclName, _ []acl_types.ACLRule) error {
			err := m.do(&acl.ACLDel{ACLIndex: m.aclIndexes[name]})
			if err == nil {
				delete(m.aclIndexes, name)
			}
			return err
		},
	}
}

// indexOf returns one that VPP will refuse, for an ACL that it lacks.
func (m *mirror) indexOf(name aclName) uint32 {
	if i, exists := m.aclIndexes[name]; exists {
		return i
	}
	return none
}

func (m *mirror) aclNames() map[uint32]aclName {
	names := make(map[uint32]aclName, len(m.aclIndexes))
	for name, i := range m.aclIndexes {
		names[i] = name
	}
	return names
}

func (m *mirror) filterSection() syncer {
	put := func(l link, f filter) error {
		request := &acl.ACLInterfaceSetACLList{NInput: uint8(len(f.in))}
		for _, name := range slices.Concat(f.in, f.out) {
			request.Acls = append(request.Acls, m.indexOf(name))
		}
		return m.set(l, func(i index) api.Message { request.SwIfIndex = i; return request })
	}
	return &section[link, filter]{
		name: "interfaces' ACLs", wanted: func(l *layout) map[link]filter { return l.filters },
		read: func(held map[link]filter) error {
			names := m.aclNames()
			return dump(m.session, &acl.ACLInterfaceListDump{SwIfIndex: index(none)}, func(d *acl.ACLInterfaceListDetails) {
				var all []aclName
				for _, i := range d.Acls {
					all = append(all, names[i])
				}
				if all != nil {
					held[m.links.names[d.SwIfIndex]] = filter{all[:d.NInput], all[d.NInput:]}
				}
			})
		},
		put: put, remove: func(l link, _ filter) error { return put(l, filter{}) },
	}
}

// diversionSection has ABF's policies. Each goes when its last path does, so that one is removed by what it holds.
func (m *mirror) diversionSection() syncer {
	paths := map[uint32][]fib_types.FibPath{}
	return (&section[uint32, diversion]{
		name: "ABF policies", wanted: func(l *layout) map[uint32]diversion { return l.diversions },
		read: func(held map[uint32]diversion) error {
			names := m.aclNames()
			clear(paths)
			return dump(m.session, &abf.AbfPolicyDump{}, func(d *abf.AbfPolicyDetails) {
				found := diversion{acl: names[d.Policy.ACLIndex]}
				if way := m.decodeHop(d.Policy.Paths); way == lookUpIn(way.table) {
					found.table = perFamily[tableID]{way.table, d.Policy.Paths[0].Proto == fib_types.FIB_API_PATH_NH_PROTO_IP6}
				}
				held[d.Policy.PolicyID], paths[d.Policy.PolicyID] = found, d.Policy.Paths
			})
		},
		put: func(id uint32, d diversion) error {
			if m.indexOf(d.acl) == none {
				return fmt.Errorf("there is no ACL %s", d.acl)
			}
			paths[id] = []fib_types.FibPath{encodeHop(lookUpIn(d.table.of), d.table.ipv6)}
			return m.do(&abf.AbfPolicyAddDel{IsAdd: true, Policy: abf.AbfPolicy{PolicyID: id, ACLIndex: m.indexOf(d.acl), Paths: paths[id]}})
		},
		remove: func(id uint32, _ diversion) error {
			// One that is still attached would stay, with no path, and the next dump would crash VPP.
			if err := m.detach(func(a abf.AbfItfAttach) bool { return a.PolicyID == id }); err != nil {
				return err
			}
			maps.DeleteFunc(m.diverted.held, func(key attachedDiversion, _ uint32) bool { return key.diversion == id })
			defer delete(paths, id)
			return m.do(&abf.AbfPolicyAddDel{Policy: abf.AbfPolicy{PolicyID: id, Paths: paths[id]}})
		},
	}).replacing()
}

func (m *mirror) detach(chosen func(abf.AbfItfAttach) bool) error {
	var requests []api.Message
	err := dump(m.session, &abf.AbfItfAttachDump{}, func(d *abf.AbfItfAttachDetails) {
		if chosen(d.Attach) {
			requests = append(requests, &abf.AbfItfAttachAddDel{Attach: d.Attach})
		}
	})
	return errors.Join(err, m.do(requests...))
}

func (m *mirror) divertedSection() *section[attachedDiversion, uint32] {
	change := func(add bool) func(attachedDiversion, uint32) error {
		return func(key attachedDiversion, rank uint32) error {
			return m.set(key.link.of, func(i index) api.Message {
				return &abf.AbfItfAttachAddDel{IsAdd: add, Attach: abf.AbfItfAttach{PolicyID: key.diversion, SwIfIndex: i, Priority: rank, IsIPv6: key.link.ipv6}}
			})
		}
	}
	return (&section[attachedDiversion, uint32]{
		name: "interfaces' ABF policies", wanted: func(l *layout) map[attachedDiversion]uint32 { return l.diverted },
		read: func(held map[attachedDiversion]uint32) error {
			return dump(m.session, &abf.AbfItfAttachDump{}, func(d *abf.AbfItfAttachDetails) {
				if l, exists := m.links.names[d.Attach.SwIfIndex]; exists {
					held[attachedDiversion{perFamily[link]{l, d.Attach.IsIPv6}, d.Attach.PolicyID}] = d.Attach.Priority
				}
			})
		},
		put: change(true), remove: change(false),
	}).replacing()
}
