package edge

import (
	"fmt"
	"net"
	"net/rpc"
	"os"

	"sixlane.dev/sixlane/internal/bgp"
)

// Client controls a running router.
type Client struct{ Config }

// Advertise makes these all of the router's routes, and so withdraws any other.
func (c Client) Advertise(routes ...Route) error { return call(c, "Advertise", routes, &nothing{}) }

// Heard returns the routes with the router's target. It forwards by each of them that has a SID.
func (c Client) Heard() (routes []*bgp.VPNRoute, err error) {
	err = call(c, "Heard", nothing{}, &routes)
	return routes, err
}

// Leave ends every session with a NOTIFICATION, so that no peer keeps the router's routes.
func (c Client) Leave() error { return call(c, "Leave", nothing{}, &nothing{}) }

type nothing = struct{}

func call[Request, Reply any](c Client, method string, request Request, reply *Reply) error {
	client, err := rpc.Dial("unix", c.Socket)
	if err == nil {
		defer client.Close()
		err = client.Call("Edge."+method, request, reply)
	}
	if err != nil {
		return fmt.Errorf("provider edge %s: %w", c.Address, err)
	}
	return nil
}

// control is the far end of a Client.
type control struct{ *router }

func (c control) Advertise(routes []Route, _ *nothing) error { return c.advertise(routes) }

func (c control) Heard(_ nothing, routes *[]*bgp.VPNRoute) error {
	*routes = c.vrf.Load().routes
	return nil
}

func (c control) Leave(nothing, *nothing) error {
	return c.speaker.Apply(bgp.Config{ASN: ASN, RouterID: c.RouterID})
}

func (r *router) serve() error {
	server := rpc.NewServer()
	if err := server.RegisterName("Edge", control{r}); err != nil {
		return err
	}
	if err := os.RemoveAll(r.Socket); err != nil {
		return err
	}
	listener, err := net.Listen("unix", r.Socket)
	for err == nil {
		var connection net.Conn
		if connection, err = listener.Accept(); err == nil {
			go server.ServeConn(connection)
		}
	}
	return err
}
