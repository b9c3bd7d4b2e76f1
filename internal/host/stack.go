// Package host is Sixlane's footprint in the node's own network stack, and its view of the underlay.
// It acts on the calling thread's network namespace.
package host

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
)

// Stack keeps sixlane0, its routes, the NAT rules and forwarding as they should be.
type Stack struct {
	sysctls sysctls
	nat     table
	// applied is the last request that was met in full. Anything that must change to meet it again has drifted.
	applied *request
	door    Door
	repairs int64
}

type request struct {
	dataplane.Stack
	mtu, bigGSO int
	uplinks     []dataplane.Interface
	accepts     dataplane.Accepts
	// routesIPv4 says that the data plane looks up IPv4 routes, for the pods or for their tunnels.
	routesIPv4 bool
}

// NewStack returns a Stack that remembers in stateDir what the node's sysctls were.
func NewStack(stateDir string) *Stack {
	return &Stack{sysctls: newSysctls(stateDir), nat: table{name: natTable}}
}

// Apply brings the node's stack in line. Unless told to recheck, it does nothing for the request of last time.
// The Door is that of the eBPF programs. Even after an error, it is valid if its indexes are set.
func (s *Stack) Apply(stack dataplane.Stack, node dataplane.Node, recheck bool) (Door, error) {
	want := request{stack, node.MTU, node.BigGSO, node.Uplinks, node.Accepts, slices.ContainsFunc(stack.Addresses, netip.Addr.Is4)}
	want.routesIPv4 = want.routesIPv4 || (node.IPv4.IsValid() && node.Accepts != dataplane.Accepts{})
	same := s.applied != nil && reflect.DeepEqual(*s.applied, want)
	if same && !recheck {
		return s.door, nil
	}

	var fixes fixer
	s.applied = nil
	door, err := ensureDoor(&fixes, doorName, node.MTU)
	if err != nil {
		return Door{}, fmt.Errorf("%s: %w", doorName, err)
	}
	err = errors.Join(
		annotate(doorName, AllowBigGSO(doorName, node.BigGSO)),
		annotate("addresses of "+doorName, ensureAddresses(&fixes, door, stack.Addresses)),
		annotate("routes into "+doorName, ensureRoutes(&fixes, door, stack.Routes)),
		annotate("nftables", s.nat.ensure(&fixes, chainsOf(want), !same)),
		annotate("forwarding", s.sysctls.ensureForwarding(&fixes, want.routesIPv4)),
		annotate(vxlanName, ensureVXLAN(&fixes, node.Accepts.VXLANPort)),
	)
	if stack.Lent {
		var spareErr error
		door, spareErr = ensureDoor(&fixes, spareName, node.MTU)
		err = errors.Join(err, annotate(spareName, spareErr))
	} else {
		err = errors.Join(err, annotate(spareName, DeleteLink(spareName)))
	}
	if same {
		s.repairs += fixes.count
	}
	if err == nil {
		s.applied, s.door = &want, door
	}
	return door, err
}

// Repairs counts what Apply found changed by someone else.
func (s *Stack) Repairs() int64 { return s.repairs }

// Remove takes away all that Apply made, and puts the sysctls back.
func (s *Stack) Remove() error {
	s.applied = nil
	return errors.Join(
		annotate(doorName, DeleteLink(doorName)), // its addresses and routes go with it
		annotate(spareName, DeleteLink(spareName)),
		annotate(vxlanName, DeleteLink(vxlanName)),
		annotate("nftables", s.nat.remove()),
		annotate("sysctls", s.sysctls.restore()),
	)
}

// fixer counts the changes that one Apply makes.
type fixer struct{ count int64 }

func (f *fixer) did(err error) error {
	if err == nil {
		f.count++
	}
	return err
}

func annotate(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
