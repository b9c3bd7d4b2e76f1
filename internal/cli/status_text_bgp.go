package cli

import (
	"fmt"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// reportedMesh is how many of its sessions in the mesh a node reports.
const reportedMesh = 256

func (v statusView) writeBGPPeers(p *page) {
	var rows [][]string
	for _, peer := range troubleFirst(v.BGPPeers, func(peer bgpPeerStatus) bool { return peer.Ready }) {
		established := fmt.Sprintf("%d/%d", peer.EstablishedNodes, peer.SelectedNodes)
		rows = append(rows, []string{peer.Name, yesNo(peer.Ready), peer.Address, fmt.Sprint(peer.ASN), established, peer.Reason})
	}
	p.boundedTable([]string{"BGPPEER", "READY", "ADDRESS", "ASN", "SESSIONS", "REASON"}, rows, v.all)
}

// session is one node's end of a peering.
type session struct {
	node *nodeStatus
	v1alpha1.PeerReport
}

func (s session) isFine() bool {
	return s.State == v1alpha1.SessionEstablished && len(s.Warnings) == 0
}

func (s session) row() []string {
	detail := s.Reason + ": " + s.Message
	if s.State == v1alpha1.SessionEstablished {
		detail = "router ID " + orDash(s.RouterID)
	}
	if len(s.Warnings) > 0 {
		detail += "; see the warnings"
	}
	return []string{
		s.node.label(), sourceName(s.Source), s.Address, string(s.State),
		fmt.Sprint(s.Prefixes), fmt.Sprint(s.RoutedPrefixes), fmt.Sprint(s.Policies), detail,
	}
}

// writeSessions gives the mesh, which grows with the square of the nodes, one line for all that is well with it.
func (v statusView) writeSessions(p *page) {
	var listed []session
	var mesh meshSummary
	for i, n := range v.Nodes {
		inMesh := 0
		for _, peer := range n.Peers {
			s := session{&v.Nodes[i], peer}
			if peer.Source.Kind == v1alpha1.SourceBGPMesh {
				inMesh++
				mesh.add(s)
			}
			if v.all || peer.Source.Kind != v1alpha1.SourceBGPMesh || !s.isFine() {
				listed = append(listed, s)
			}
		}
		mesh.partial = mesh.partial || inMesh >= reportedMesh
	}

	var rows [][]string
	for _, s := range troubleFirst(listed, session.isFine) {
		rows = append(rows, s.row())
	}
	p.boundedTable([]string{"NODE", "PEER", "ADDRESS", "STATE", "PREFIXES", "ROUTED", "SR POLICIES", "DETAIL"}, rows, v.all)
	mesh.write(p)
}

type meshSummary struct {
	ends, established, stale int
	prefixes, routed         int64
	partial                  bool
}

func (m *meshSummary) add(s session) {
	m.ends++
	if s.node.Stale {
		m.stale++
		return
	}
	if s.State == v1alpha1.SessionEstablished {
		m.established++
	}
	m.prefixes += s.Prefixes
	m.routed += s.RoutedPrefixes
}

func (m *meshSummary) write(p *page) {
	if m.ends == 0 {
		return
	}
	line := fmt.Sprintf("BGP mesh: %d/%d session ends established, %d/%d prefixes routed", m.established, m.ends, m.routed, m.prefixes)
	if m.stale > 0 {
		line += fmt.Sprintf("; %d stale", m.stale)
	}
	if m.partial {
		line += fmt.Sprintf("; a node reports no more than %d, those in trouble first", reportedMesh)
	}
	p.paragraph()
	p.row(line + ".")
}

func (v statusView) writeConfigMaps(p *page) {
	var rows [][]string
	for _, n := range troubleFirst(v.Nodes, func(n nodeStatus) bool { return n.ConfigMap == nil || n.ConfigMap.Problem == "" }) {
		if n.ConfigMap != nil {
			rows = append(rows, []string{n.label(), n.ConfigMap.Name, n.ConfigMap.Key, orDash(n.ConfigMap.Problem)})
		}
	}
	p.boundedTable([]string{"NODE", "CONFIGMAP", "KEY", "PROBLEM"}, rows, v.all)
}
