package speaker

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"

	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"
)

// logReader is GoBGP's log handler. Some things GoBGP tells only its log: why a connection that it dialled came to
// nothing, which family is over its limit, and when it stops deferring. The tests hold it to these messages.
type logReader struct {
	engine *engine
	peer   netip.Addr // in a neighbor's own logger
	serial string
}

// Enabled is the one call that GoBGP makes to us, and waits for, at each UPDATE and each route that goes.
func (l logReader) Enabled(_ context.Context, level slog.Level) bool {
	l.engine.view.brake.hold()
	return level >= slog.LevelInfo || l.peer.IsValid()
}

func (l logReader) WithGroup(string) slog.Handler { return l }

// WithAttrs is called as GoBGP makes a neighbor, which ties its logger to the peering of that moment.
func (l logReader) WithAttrs(attributes []slog.Attr) slog.Handler {
	for _, attribute := range attributes {
		if peer, err := netip.ParseAddr(attribute.Value.String()); attribute.Key == "Key" && err == nil {
			l.peer = peer
			l.engine.view.editPeer(peer, func(p *peering) { l.serial = p.serial })
		}
	}
	return l
}

func (l logReader) Handle(ctx context.Context, record slog.Record) error {
	if l.engine.stopped.Load() {
		return nil
	}
	switch record.Message {
	case "Peer Up":
		l.note((*peering).forgetCause)
	case "failed to connect":
		l.note(func(p *peering) { p.dialFailed(field(record, "Error").String()) })
	case "sent notification":
		l.note(func(p *peering) { p.notificationSent(notificationIn(record)) })
	case "received notification":
		l.note(func(p *peering) { p.notificationReceived(notificationIn(record)) })
	case "prefix limit reached":
		l.note(func(p *peering) { l.engine.view.shutOut(p, field(record, "Family").String()) })
	case "sync finished":
		if families, _ := field(record, "Families").Any().([]wire.Family); slices.Contains(families, wire.RF_SR_POLICY_IPv6) {
			l.engine.view.setDeferral(released)
		}
	}
	if record.Level >= slog.LevelInfo {
		l.forward(ctx, record)
	}
	return nil
}

func (l logReader) note(change func(*peering)) {
	l.engine.view.editPeer(l.peer, func(p *peering) {
		if p.serial == l.serial {
			change(p)
		}
	})
}

// forward passes on the message and its error alone, since other fields may hold whole routes or settings. Short of
// an error, or a warning that comes with one, it is only the coming and going of peers.
func (l logReader) forward(ctx context.Context, record slog.Record) {
	level := record.Level
	var fields []slog.Attr
	if l.peer.IsValid() {
		fields = append(fields, slog.String("peer", l.peer.String()))
	}
	if fault := field(record, "Error"); fault.Any() != nil {
		fields = append(fields, slog.String("error", fault.String()))
		l.note(func(p *peering) {
			if p.lastFault == fault.String() { // a peer may repeat it in every route
				level = slog.LevelDebug
			}
			p.lastFault = fault.String()
		})
	} else if level < slog.LevelError {
		level = slog.LevelDebug
	}
	slog.LogAttrs(ctx, level, "GoBGP: "+record.Message, fields...)
}

func field(record slog.Record, key string) (value slog.Value) {
	record.Attrs(func(attribute slog.Attr) bool {
		if attribute.Key == key {
			value = attribute.Value.Resolve()
		}
		return attribute.Key != key
	})
	return value
}

func notificationIn(record slog.Record) notification {
	code, _ := field(record, "Code").Any().(int64)
	subcode, _ := field(record, "Subcode").Any().(int64)
	words, _ := field(record, "Communicated-Reason").Any().(string)
	return notification{uint8(code), uint8(subcode), words}
}
