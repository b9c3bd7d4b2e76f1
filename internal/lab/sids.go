package lab

import (
	"context"
	"fmt"
	"net/netip"
	"os"

	"github.com/google/renameio/v2"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/router"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// routerIn returns a router's compressed SIDs in a block.
func routerIn(block netip.Prefix, host topology.Host) router.Router {
	return router.Router{Block: block, Number: host.Number, KernelEnd: host.Loopback[0]}
}

// setLocatorBlock gives every router its SIDs in the block, and records it for interfaces that come later.
func (l *Lab) setLocatorBlock(block netip.Prefix) error {
	if err := renameio.WriteFile(l.path("block"), []byte(block.String()), 0o644, renameio.WithTempDir(l.path())); err != nil {
		return err
	}
	return inParallel(l.routers(), func(host topology.Host) error { return l.serveSIDs(host.Name) })
}

// LocatorBlock is the block that holds the routers' and the nodes' SIDs.
func (l *Lab) LocatorBlock() (netip.Prefix, error) {
	text, err := os.ReadFile(l.path("block"))
	if err != nil {
		return netip.Prefix{}, err
	}
	return netip.ParsePrefix(string(text))
}

// serveSIDs must follow the making of any interface. It does nothing to a host that is no router.
func (l *Lab) serveSIDs(name string) error {
	host, err := l.Topology.Host(name)
	if err != nil || host.Role != topology.Router {
		return err
	}
	block, err := l.LocatorBlock()
	if err != nil {
		return err
	}
	return l.inHost(name, routerIn(block, host).Serve)
}

// waitForSIDs waits until every router has a route to the SIDs of every other.
func (l *Lab) waitForSIDs(ctx context.Context, block netip.Prefix) error {
	return l.waitInRouters(ctx, func() error {
		for _, host := range l.routers() {
			sid := routerIn(block, host).End()
			if _, err := netlink.RouteGet(sid.AsSlice()); err != nil {
				return fmt.Errorf("%s, on %s: %w", sid, host.Name, err)
			}
		}
		return nil
	})
}

// reinstallSIDs follows an Install, which may have changed the block or come after an Uninstall.
func (l *Lab) reinstallSIDs(ctx context.Context, block netip.Prefix) error {
	if len(l.routers()) == 0 {
		return nil
	}
	if err := l.setLocatorBlock(block); err != nil {
		return err
	}
	if err := l.waitForSIDs(ctx, block); err != nil {
		return err
	}
	return l.applyTopology(ctx, block)
}
