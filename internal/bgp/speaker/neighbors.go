package speaker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/osrg/gobgp/v4/api"
	wire "github.com/osrg/gobgp/v4/pkg/packet/bgp"

	"sixlane.dev/sixlane/internal/bgp"
)

const (
	// connectRetry is the least that GoBGP allows.
	connectRetry = 2 * time.Second
	// deferral is how long a restarted speaker waits for its peers (RFC 4724 §4.1). Until all are back it advertises
	// nothing, and only until then does GoBGP set the F bit, without which a peer drops our routes as it reconnects.
	deferral = 15 * time.Second
	// ceaseTimeout is far more than the second that GoBGP allows for sending a NOTIFICATION.
	ceaseTimeout = 30 * time.Second
	// maxPassword is Linux's TCP_MD5SIG_MAXKEYLEN.
	maxPassword = 80
)

// neighbor is a peer as GoBGP is to have it. The serial is its peering's.
type neighbor struct {
	bgp.Peer
	serial string
}

// removePeersBut sends a Cease to every peer whose peering is not among those given.
func (e *engine) removePeersBut(wanted map[netip.Addr]neighbor) error {
	var leaving []netip.Addr
	var errs []error
	for address, has := range e.neighbors {
		if wanted[address].serial == has.serial {
			continue
		}
		if err := e.server.DisablePeer(context.Background(), &api.DisablePeerRequest{Address: address.String()}); err != nil {
			errs = append(errs, fmt.Errorf("shutting down BGP peer %s: %w", address, err))
			continue
		}
		leaving = append(leaving, address)
	}
	for _, address := range leaving {
		if err := e.removeOnceDown(address); err != nil {
			errs = append(errs, fmt.Errorf("removing BGP peer %s: %w", address, err))
		}
	}
	return errors.Join(errs...)
}

// removeOnceDown waits because DeletePeer does not: GoBGP could stop before the Cease has left, and an UPDATE in
// mid-flight could leave its routes in the table for good.
func (e *engine) removeOnceDown(address netip.Addr) error {
	for deadline := time.Now().Add(ceaseTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		state, err := e.stateOf(address)
		if err != nil {
			return err
		}
		if state.GetAdminState() == api.PeerState_ADMIN_STATE_DOWN && state.GetSessionState() != api.PeerState_SESSION_STATE_ESTABLISHED {
			break
		}
	}
	if err := e.server.DeletePeer(context.Background(), &api.DeletePeerRequest{Address: address.String()}); err != nil {
		return err
	}
	delete(e.neighbors, address)
	return nil
}

// addPeers adds the peers that GoBGP lacks, and brings the others' limits up to date. None starts until all are in,
// or the first to answer would end our graceful restart for the rest.
func (e *engine) addPeers(wanted map[netip.Addr]neighbor) error {
	var added []netip.Addr
	var errs []error
	for address, n := range wanted {
		has, known := e.neighbors[address]
		var err error
		if !known {
			if err = e.add(n); err == nil {
				added = append(added, address)
			}
		} else if has != n && has.serial == n.serial {
			err = e.update(n)
		}
		if err != nil {
			e.view.blame(address, err.Error())
			errs = append(errs, fmt.Errorf("configuring BGP peer %s: %w", address, err))
		}
	}
	e.restarting = e.restarting && e.view.isDeferring()
	for _, address := range added {
		if err := e.server.EnablePeer(context.Background(), &api.EnablePeerRequest{Address: address.String()}); err != nil {
			e.neighbors[address] = neighbor{serial: "to be replaced"}
			errs = append(errs, fmt.Errorf("starting BGP peer %s: %w", address, err))
		}
	}
	return errors.Join(errs...)
}

func (e *engine) add(n neighbor) error {
	switch {
	case !n.Address.IsValid():
		return errors.New("it has no address")
	case n.ASN == 0: // GoBGP would take any
		return errors.New("its AS number must not be 0")
	case len(n.Password) > maxPassword:
		return fmt.Errorf("its password is longer than the %d bytes that TCP-MD5 allows", maxPassword)
	}
	if err := e.server.AddPeer(context.Background(), &api.AddPeerRequest{Peer: e.describe(n)}); err != nil {
		return err
	}
	if e.restarting && n.RestartTime > 0 {
		e.view.setDeferral(deferring)
	}
	e.neighbors[n.Address] = n
	return nil
}

func (e *engine) update(n neighbor) error {
	if _, err := e.server.UpdatePeer(context.Background(), &api.UpdatePeerRequest{Peer: e.describe(n)}); err != nil {
		return err
	}
	e.neighbors[n.Address] = n
	return nil
}

// wake cuts short the idle time that GoBGP doubles at each NOTIFICATION, up to two minutes, and in which it would
// turn away a peer that has been put right.
func (e *engine) wake(address netip.Addr) error {
	state, err := e.stateOf(address)
	if err != nil || state.GetSessionState() != api.PeerState_SESSION_STATE_IDLE {
		return err
	}
	return e.server.ResetPeer(context.Background(), &api.ResetPeerRequest{Address: address.String()})
}

func (e *engine) stateOf(address netip.Addr) (state *api.PeerState, err error) {
	err = e.server.ListPeer(context.Background(), &api.ListPeerRequest{Address: address.String()}, func(peer *api.Peer) { state = peer.State })
	return state, err
}

func (e *engine) describe(n neighbor) *api.Peer {
	graceful := n.RestartTime > 0
	peer := &api.Peer{
		Conf:      &api.PeerConf{NeighborAddress: n.Address.String(), PeerAsn: n.ASN, AuthPassword: n.Password, Description: n.serial, AdminDown: true},
		Transport: &api.Transport{RemotePort: uint32(n.Port), PassiveMode: n.Passive},
		Timers: &api.Timers{Config: &api.TimersConfig{
			ConnectRetry: uint64(seconds(connectRetry)), HoldTime: uint64(seconds(n.HoldTime)), IdleHoldTimeAfterReset: 1,
		}},
		EbgpMultihop: &api.EbgpMultihop{Enabled: n.ASN != e.self.asn, MultihopTtl: uint32(n.MaxHops)},
		GracefulRestart: &api.GracefulRestart{
			Enabled: graceful, RestartTime: seconds(n.RestartTime), DeferralTime: seconds(deferral), LocalRestarting: graceful && e.restarting,
		},
	}
	if n.Source.IsValid() {
		peer.Transport.LocalAddress = n.Source.String()
	}
	for _, f := range familiesOf(n.Peer) {
		family := describeFamily(f)
		peer.AfiSafis = append(peer.AfiSafis, &api.AfiSafi{
			Config:            &api.AfiSafiConfig{Family: family, Enabled: true},
			MpGracefulRestart: &api.MpGracefulRestart{Config: &api.MpGracefulRestartConfig{Enabled: graceful}},
			PrefixLimits:      &api.PrefixLimit{Family: family, MaxPrefixes: n.MaxPrefixes},
		})
	}
	return peer
}

func describeFamily(f wire.Family) *api.Family {
	return &api.Family{Afi: api.Family_Afi(f.Afi()), Safi: api.Family_Safi(f.Safi())}
}

var (
	vpnFamilies = []wire.Family{wire.RF_IPv4_VPN, wire.RF_IPv6_VPN}
	allFamilies = familiesOf(bgp.Peer{VPN: true})
)

func familiesOf(peer bgp.Peer) (families []wire.Family) {
	if !peer.PoliciesOnly {
		families = append(families, wire.RF_IPv4_UC, wire.RF_IPv6_UC)
	}
	families = append(families, wire.RF_SR_POLICY_IPv6)
	if peer.VPN {
		families = append(families, vpnFamilies...)
	}
	return families
}

func seconds(d time.Duration) uint32 { return uint32(d / time.Second) }
