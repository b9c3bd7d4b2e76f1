package router

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// firstFunction and a neighbour's number make the function of an End.X. It is also the mark that the program gives
// a packet, and the number of the routing table which that mark selects.
const firstFunction = 0xe000

// The priorities of the routing rules. End.X comes even before the router's own addresses.
const (
	adjacencyPriority = 1 + iota
	noAdjacencyPriority
	localPriority
)

// Adjacency is where an End.X sends.
type Adjacency struct {
	// Neighbour is the number of the router at the far end.
	Neighbour uint16
	// Address is that router's, on the link.
	Address netip.Addr
}

// Route leads the End.X out of an interface. Setting the interface down undoes it.
func (a Adjacency) Route(device netlink.Link) error {
	function := firstFunction + int(a.Neighbour)
	rule := newRule(adjacencyPriority)
	rule.Mark, rule.Table = uint32(function), function
	route := netlink.Route{Table: function, LinkIndex: device.Attrs().Index, Gw: a.Address.AsSlice()}
	if err := errors.Join(ensure(rule), netlink.RouteReplace(&route)); err != nil {
		return fmt.Errorf("routing End.X via %s: %w", a.Address, err)
	}
	return nil
}

// reserveMarks keeps a packet whose link is down, or does not exist, from following the IGP instead.
func reserveMarks() error {
	functions := uint32(firstFunction)
	refuse, local, oldLocal := newRule(noAdjacencyPriority), newRule(localPriority), newRule(0)
	refuse.Mark, refuse.Mask, refuse.Type = functions, &functions, unix.FR_ACT_UNREACHABLE
	local.Table, oldLocal.Table = unix.RT_TABLE_LOCAL, unix.RT_TABLE_LOCAL
	if err := errors.Join(ensure(refuse), ensure(local)); err != nil {
		return err
	}
	if err := netlink.RuleDel(oldLocal); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func newRule(priority int) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Family, rule.Priority = netlink.FAMILY_V6, priority
	return rule
}

func ensure(rule *netlink.Rule) error {
	if err := netlink.RuleAdd(rule); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}
