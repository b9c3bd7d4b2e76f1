//go:build interop

package bgp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"

	api "github.com/osrg/gobgp/v3/api"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

var (
	ipv4Unicast = &api.Family{Afi: api.Family_AFI_IP, Safi: api.Family_SAFI_UNICAST}
	ipv6Unicast = &api.Family{Afi: api.Family_AFI_IP6, Safi: api.Family_SAFI_UNICAST}
	srPolicies  = &api.Family{Afi: api.Family_AFI_IP6, Safi: api.Family_SAFI_SR_POLICY}
)

// gobgpd is Debian's, on a router. Its command line cannot add SR policies, so the tests use its gRPC API.
type gobgpd struct {
	router string
	api    api.GobgpApiClient
}

// startGoBGP runs gobgpd on r1, in our AS and with no peers, until the test ends.
func startGoBGP(t *testing.T) gobgpd {
	t.Helper()
	requirePeer(t, "gobgpd")
	const router, socket = "r1", "[::1]:50051" // on the router's own loopback
	l := harness.Lab(t)
	startDaemon(t, "gobgpd", l.Command(t.Context(), router, "gobgpd", "--api-hosts="+socket, "--pprof-disable", "--log-plain"))
	dial := func(ctx context.Context, _ string) (net.Conn, error) { return l.Dial(ctx, router, "tcp", socket) }
	harness.Eventually(t, "gobgpd", func() error {
		connection, err := dial(t.Context(), socket)
		if err != nil {
			return err
		}
		return connection.Close()
	})

	connection, err := grpc.NewClient("passthrough:gobgpd", grpc.WithContextDialer(dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	t.Cleanup(func() { connection.Close() })
	g := gobgpd{router, api.NewGobgpApiClient(connection)}
	_, err = g.api.StartBgp(t.Context(), &api.StartBgpRequest{Global: &api.Global{Asn: ourASN, RouterId: routerIDOf(router), ListenPort: bgpwire.Port}})
	harness.Must(t, err)
	return g
}

// role is what gobgpd does with the routes of an internal peer.
type role bool

const (
	listener  role = false
	reflector role = true
)

func (g gobgpd) addPeer(t *testing.T, address netip.Addr, r role) {
	t.Helper()
	peer := &api.Peer{
		Conf:           &api.PeerConf{NeighborAddress: address.String(), PeerAsn: ourASN},
		Transport:      &api.Transport{LocalAddress: loopbackOf(g.router).String()},
		Timers:         &api.Timers{Config: &api.TimersConfig{ConnectRetry: 1}},
		RouteReflector: &api.RouteReflector{RouteReflectorClient: r == reflector},
	}
	for _, family := range []*api.Family{ipv4Unicast, ipv6Unicast, srPolicies} {
		peer.AfiSafis = append(peer.AfiSafis, &api.AfiSafi{Config: &api.AfiSafiConfig{Family: family, Enabled: true}})
	}
	_, err := g.api.AddPeer(t.Context(), &api.AddPeerRequest{Peer: peer})
	harness.Must(t, err)
}

func (g gobgpd) addNodes(t *testing.T, r role) {
	t.Helper()
	for _, node := range harness.Nodes {
		g.addPeer(t, addressOf(t, node), r)
	}
}

// announce originates routes, and returns what withdraws them.
func (g gobgpd) announce(t *testing.T, paths ...*api.Path) (withdraw func()) {
	t.Helper()
	for _, path := range paths {
		_, err := g.api.AddPath(t.Context(), &api.AddPathRequest{Path: path})
		harness.Must(t, err)
	}
	return func() {
		for _, path := range paths {
			_, err := g.api.DeletePath(t.Context(), &api.DeletePathRequest{Family: path.Family, Path: path})
			harness.Must(t, err)
		}
	}
}

// received returns the routes that gobgpd holds from a peer, as it has decoded them.
func (g gobgpd) received(t *testing.T, from netip.Addr, families ...*api.Family) (paths []*api.Path) {
	t.Helper()
	for _, family := range families {
		stream, err := g.api.ListPath(t.Context(), &api.ListPathRequest{TableType: api.TableType_ADJ_IN, Name: from.String(), Family: family})
		harness.Must(t, err)
		for {
			response, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(fmt.Errorf("listing gobgpd's routes from %s: %w", from, err))
			}
			paths = append(paths, response.Destination.Paths...)
		}
	}
	return paths
}
