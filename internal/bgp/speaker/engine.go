package speaker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"

	"github.com/osrg/gobgp/v4/api"
	"github.com/osrg/gobgp/v4/pkg/server"

	"sixlane.dev/sixlane/internal/bgp"
)

// identity is what GoBGP cannot change while it runs.
type identity struct {
	asn      uint32
	routerID netip.Addr
	port     uint16
}

// engine is one run of GoBGP, and what it has been told.
type engine struct {
	self       identity
	restarting bool
	view       *view

	server       *server.BgpServer
	stopWatching context.CancelFunc
	stopped      atomic.Bool

	neighbors map[netip.Addr]neighbor
	prefixes  adverts[netip.Prefix, *bgp.Prefix]
	policies  adverts[bgp.PolicyKey, *bgp.Policy]
	vpnRoutes adverts[vpnKey, *bgp.VPNRoute]

	targets        []bgp.Assigned // the last import targets set
	targetsSettled bool           // which were applied
}

func startEngine(self identity, restarting bool, view *view) (*engine, error) {
	if self.asn == 0 {
		return nil, errors.New("the AS number must not be 0")
	}
	if !self.routerID.Is4() || self.routerID.IsUnspecified() {
		return nil, fmt.Errorf("the router ID must have the form of an IPv4 address other than 0.0.0.0, and is %v", self.routerID)
	}
	ctx, cancel := context.WithCancel(context.Background())
	e := &engine{self: self, restarting: restarting, view: view, stopWatching: cancel, neighbors: map[netip.Addr]neighbor{}}
	e.prefixes.kind, e.policies.kind, e.vpnRoutes.kind = prefixKind, policyKind, vpnKind
	e.server = server.NewBgpServer(server.LoggerOption(slog.New(logReader{engine: e}), nil))
	go e.server.Serve()
	if err := e.configure(ctx); err != nil {
		return nil, errors.Join(err, e.stop())
	}
	return e, nil
}

func (e *engine) configure(ctx context.Context) error {
	global := &api.Global{Asn: e.self.asn, RouterId: e.self.routerID.String(), ListenPort: int32(e.self.port)}
	if e.self.port == 0 {
		global.ListenPort = -1
	}
	if err := e.server.StartBgp(ctx, &api.StartBgpRequest{Global: global}); err != nil {
		return err
	}
	if err := errors.Join(e.exportOnlyOurOwn(ctx), e.importByTarget(ctx)); err != nil {
		return err
	}
	// Only after import policy does GoBGP report the routes that it drops by itself: stale ones, and those that loop.
	callbacks := server.WatchEventMessageCallbacks{OnPathUpdate: e.view.onPaths, OnPathEor: e.view.onEndOfRIB, OnPeerUpdate: e.view.onState}
	return e.server.WatchEvent(ctx, callbacks, server.WatchPostUpdate(false, "", ""), server.WatchEor(false), server.WatchPeer())
}

func (e *engine) advertise(config bgp.Config) error {
	err := errors.Join(e.policies.set(e.server, config.Policies), e.prefixes.set(e.server, config.Prefixes), e.vpnRoutes.set(e.server, config.VPNRoutes))
	e.view.setAdvertised(e.policies.held)
	return err
}

func (e *engine) stop() error {
	e.stopWatching()
	err := e.server.StopBgp(context.Background(), &api.StopBgpRequest{AllowGracefulRestart: true})
	e.stopped.Store(true)
	e.server.Stop() // ends the remaining goroutines, and complains that BGP has stopped already
	return err
}

func tryListening(port uint16) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{Port: int(port)})
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("another program, perhaps a BGP daemon, listens there (%w)", syscall.EADDRINUSE)
	} else if err != nil {
		return err
	}
	return listener.Close()
}
