package plan

import (
	"cmp"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
)

const mostMeshReports = 256

type sessionsInput struct {
	peering  *peering
	sessions map[netip.Addr]bgp.Session
	prefixes map[netip.Addr]*tally
	policies map[netip.Addr]int64
}

// reportSessions puts the BGPPeers first, then the mesh with those in trouble first.
func reportSessions(in sessionsInput) []v1alpha1.PeerReport {
	var named, troubled, sound []v1alpha1.PeerReport
	for _, p := range in.peering.peers {
		switch report := in.report(p); {
		case p.source.Kind == v1alpha1.SourceBGPPeer:
			named = append(named, report)
		case report.State != v1alpha1.SessionEstablished:
			troubled = append(troubled, report)
		default:
			sound = append(sound, report)
		}
	}
	mesh := slices.Concat(troubled, sound)
	return append(named, mesh[:min(len(mesh), mostMeshReports)]...)
}

func (in sessionsInput) report(p *peer) v1alpha1.PeerReport {
	address := p.session.Address
	report := v1alpha1.PeerReport{Source: p.source, Address: address.String(), ASN: int64(p.session.ASN)}
	if p.problem != nil {
		report.Session = v1alpha1.Session{State: v1alpha1.SessionDown, Reason: p.problem.Reason, Message: p.problem.Message}
		return report
	}

	session := in.sessions[address]
	report.Session, report.Policies = describeSession(session), in.policies[address]
	if p.noPassword != nil {
		report.Reason, report.Message = p.noPassword.Reason, p.noPassword.Message
		if session.State == bgp.Established {
			report.Message += "; the session goes on with the last password, until the agent restarts"
		}
	}
	if session.RouterID.IsValid() {
		report.RouterID = session.RouterID.String()
	}
	if tally := in.prefixes[address]; tally != nil {
		report.Prefixes, report.RoutedPrefixes, report.Warnings = tally.received, tally.routed, tally.warnings
	}
	return report
}

func describeSession(session bgp.Session) v1alpha1.Session {
	switch session.State {
	case bgp.Established:
		message := "the session is established"
		if !session.Policies {
			message += ", but the peer does not speak SR Policy"
		}
		return v1alpha1.Session{State: v1alpha1.SessionEstablished, Reason: v1alpha1.ReasonEstablished, Message: message}
	case bgp.Restarting:
		message := "the peer's routes are kept while it may return"
		if session.Cause != "" {
			message = session.Cause + "; " + message
		}
		return v1alpha1.Session{State: v1alpha1.SessionRestarting, Reason: v1alpha1.ReasonGracefulRestart, Message: message}
	case bgp.OverLimit:
		return v1alpha1.Session{State: v1alpha1.SessionDown, Reason: v1alpha1.ReasonTooManyPrefixes, Message: session.Cause}
	default:
		return v1alpha1.Session{
			State: v1alpha1.SessionDown, Reason: v1alpha1.ReasonConnecting,
			Message: cmp.Or(session.Cause, "the peer does not answer; see that it runs, knows this node, and has the same password"),
		}
	}
}
