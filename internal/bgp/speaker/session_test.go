package speaker

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestListensOnlyForItsPeers(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf())
	testenv.Must(t, tryListening(r.ListenPort))

	r.Peers = []bgp.Peer{passive(peerA)}
	r.apply()
	peer := r.meet(graceful)
	same(t, "session", r.Sessions()[peerA], bgp.Session{State: bgp.Established, RouterID: peerID, Policies: true})
	counts, err := os.ReadFile("/proc/net/sockstat6")
	testenv.Must(t, err)
	if !strings.Contains(string(counts), "UDP6: inuse 0") {
		t.Errorf("want no socket for BFD, got\n%s", counts)
	}

	conn, err := plain.at(peerB).dial(r.ListenPort, patience)
	testenv.Must(t, err)
	if plain.greet(t, conn) != nil {
		t.Error("a stranger was sent an OPEN")
	}

	peer.send(announce(1))
	r.awaitColors(1)
	r.Peers = nil
	r.apply()
	same(t, "routes and sessions left", len(r.colors())+len(r.Sessions()), 0)
	same(t, "NOTIFICATION", peer.ending(), "6/2")
	testenv.Must(t, tryListening(r.ListenPort))
}

func TestChangesResetOnlyWhatTheyMust(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA), passive(peerB)))
	a, b := r.meet(graceful), r.meet(graceful.at(peerB))
	a.send(announce(1))
	b.send(announce(2))
	r.awaitColors(1, 2)

	r.Peers[0].MaxPrefixes, r.Peers[1].PoliciesOnly = 10, true
	r.apply()
	same(t, "colours", r.colors(), []int{1})
	same(t, "NOTIFICATION", b.ending(), "6/2")
	b = r.meet(graceful.at(peerB))
	if strings.Contains(b.open, tight(capIPv6)) || !strings.Contains(b.open, tight(capPolicy)) {
		t.Errorf("want SR Policy alone in the OPEN %s", b.open)
	}
	a.send(announce(3))
	b.send(announce(2))
	r.awaitColors(1, 2, 3)

	r.ListenPort = freePort()
	r.apply()
	same(t, "colours after a change of port", r.colors(), []int{1, 2, 3})
	same(t, "NOTIFICATION", a.ending(), "none")
	a = r.meet(graceful)

	r.RouterID = ourID.Prev()
	r.apply()
	same(t, "colours after a change of router ID", r.colors(), nil)
	same(t, "NOTIFICATION", a.ending(), "6/2")
	same(t, "router ID", r.meet(graceful).open[10:18], "c0000200")
}

func TestDialsWhileItsPortIsTaken(t *testing.T) {
	t.Parallel()
	r := unapplied(t, Options{}, configOf(active(peerA), passive(peerB)))
	squatter, err := net.ListenTCP("tcp6", &net.TCPAddr{Port: int(r.ListenPort)})
	testenv.Must(t, err)
	listener := graceful.listen(t, r.Peers[0].Port)
	refused(t, r.Apply(r.Config), "another program")
	peer := graceful.accept(t, listener)
	refused(t, r.Apply(r.Config), "another program")
	peer.send(announce(1))
	r.awaitColors(1)

	testenv.Must(t, squatter.Close())
	r.apply()
	r.meet(plain.at(peerB))
	same(t, "colours", r.colors(), []int{1})
}

func TestOneBadPeerHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := unapplied(t, Options{}, configOf(passive(peerA), passive(peerB)))
	r.Peers[1].Password = strings.Repeat("x", 81)
	refused(t, r.Apply(r.Config), "fd00::b: its password is longer")
	r.awaitCause(peerB, "its password is longer")
	r.meet(plain)
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	right, wrong := plain, plain
	right.password, wrong.password = "sesame", "barley"

	t.Run("listening", func(t *testing.T) {
		t.Parallel()
		peer := passive(peerA)
		peer.Password = right.password
		r := start(t, Options{}, configOf(peer))
		for _, s := range []script{wrong, plain} {
			var failure net.Error
			if _, err := s.dial(r.ListenPort, 300*time.Millisecond); !errors.As(err, &failure) || !failure.Timeout() {
				t.Errorf("with password %q: got %v, want silence", s.password, err)
			}
		}
		r.meet(right)
	})
	t.Run("dialling", func(t *testing.T) {
		t.Parallel()
		r := unapplied(t, Options{}, configOf(active(peerA)))
		listener := right.listen(t, r.Peers[0].Port)
		r.Peers[0].Password = wrong.password
		r.apply()
		r.awaitCause(peerA, "has another password")
		r.Peers[0].Password = right.password
		r.apply()
		right.accept(t, listener)
		r.awaitState(peerA, bgp.Established)
	})
}

func TestCauses(t *testing.T) {
	t.Parallel()
	t.Run("dialling the wrong AS", func(t *testing.T) {
		t.Parallel()
		r := start(t, Options{}, configOf(active(peerA)))
		r.awaitCause(peerA, "refuses connections")
		stranger := script{from: peerA, asn: 65001}
		same(t, "NOTIFICATION", stranger.accept(t, stranger.listen(t, r.Peers[0].Port)).ending(), "2/2")
		r.view.editPeer(peerA, func(p *peering) { p.dialFailed("connect: connection refused") })
		same(t, "session", r.Sessions()[peerA], bgp.Session{Cause: "the peer is not in AS 64512"})
	})
	t.Run("shutdown", func(t *testing.T) {
		t.Parallel()
		r := start(t, Options{}, configOf(passive(peerA)))
		r.meet(plain).send(message(msgNotification, "06 02 07 75706772616465"))
		r.awaitCause(peerA, "(administrative shutdown): upgrade")
		r.meet(plain).conn.Close()
		r.awaitCause(peerA, "the connection was lost")
	})
	t.Run("silence", func(t *testing.T) {
		t.Parallel()
		r := start(t, Options{}, configOf(passive(peerA)))
		hasty := graceful
		hasty.holdSeconds = 3
		same(t, "NOTIFICATION", r.meet(hasty).ending(), "4/0")
		r.awaitCause(peerA, "hold timer")
	})
}

// Left to itself, GoBGP would stay idle for 2, 4, 8, 16 and 32 s, which is beyond the scripted peer's patience.
func TestFailuresDoNotAddUp(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}, configOf(passive(peerA)))
	for range 5 {
		same(t, "NOTIFICATION", script{from: peerA, asn: 65001}.connect(t, r.ListenPort).ending(), "2/2")
		testenv.Eventually(t, "GoBGP is idle", func() (idle bool) {
			r.view.editPeer(peerA, func(p *peering) { idle = !p.idleSince.IsZero() })
			return idle
		})
		r.after(maxIdle)
	}
	r.meet(plain)
}

func TestLimits(t *testing.T) {
	t.Parallel()
	r := unapplied(t, Options{}, configOf(passive(peerA)))
	r.Peers[0].MaxPrefixes = 2
	r.apply()
	shutOut := func(peer *session, cause string) {
		t.Helper()
		same(t, "NOTIFICATION", peer.ending(), "6/1")
		same(t, "session", r.Sessions()[peerA], bgp.Session{State: bgp.OverLimit, Cause: "the peer sent more than the limit of " + cause})
		same(t, "RIB", r.RIB(), bgp.RIB{})
	}

	peer := r.meet(graceful)
	peer.send(update(internal+reach(ipv4, "08 0a 08 0b")), announce(1, 2, 2))
	r.awaitColors(1, 2)
	peer.send(announce(3))
	shutOut(peer, "2 SR policies")

	r.apply()
	r.after(bgp.LimitPause / 2)
	same(t, "state", r.Sessions()[peerA].State, bgp.OverLimit)
	r.after(bgp.LimitPause)
	peer = r.meet(graceful)
	peer.send(update(internal + reach(ipv4, "08 0a 08 0b 08 0c")))
	shutOut(peer, "2 IPv4 prefixes")

	r.Peers[0].MaxPrefixes = 3
	r.apply()
	peer = r.meet(graceful)
	peer.send(announce(1, 2, 3))
	r.awaitColors(1, 2, 3)
	r.Peers[0].MaxPrefixes = 1
	r.apply()
	shutOut(peer, "1 SR policies")
}
