package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"sixlane.dev/sixlane/internal/nodeapi"
)

// join reads what the configuration and the pod ask of an interface on a tenant network.
func (c call) join() (*nodeapi.Join, error) {
	join := &nodeapi.Join{Network: strings.TrimSpace(c.Network), Interface: c.sandbox.Interface}
	asked := c.RuntimeConfig.Wishes
	if c.IPAM.Type != "" { // which is told of these too
		asked.IPs, c.Args.CNI.IPs = nil, nil
	}
	if err := errors.Join(join.Add(c.Wishes), join.Add(c.Args.CNI), join.Add(asked)); err != nil {
		return nil, types.NewError(types.ErrInvalidNetworkConfig, err.Error(), "")
	}
	return join, nil
}

// addTenant gives back a delegated plugin's addresses if the interface cannot be made.
func addTenant(c call) (result *current.Result, err error) {
	if c.sandbox.Join, err = c.join(); err != nil {
		return nil, err
	}
	if c.IPAM.Type == "" {
		return c.inSandbox(nodeapi.AddTenant)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.delegate(invoke.DelegateDel))
		}
	}()
	delegated, err := c.delegatedAddresses()
	if err != nil {
		return nil, err
	}
	if result, err = c.inSandbox(nodeapi.AddTenant); err == nil {
		result.DNS = delegated.DNS
	}
	return result, err
}

// delegatedAddresses adds to the Join what the IPAM plugin says. Its default route is left out, since with other plugins
// that does not take the place of the pod's own either.
func (c call) delegatedAddresses() (*current.Result, error) {
	answer, err := invoke.DelegateAdd(context.Background(), c.IPAM.Type, c.config, nil)
	if err != nil {
		return nil, err
	}
	result, err := current.NewResultFromResult(answer)
	if err != nil {
		return nil, err
	}
	if len(result.IPs) == 0 {
		return nil, errors.New("the IPAM plugin " + c.IPAM.Type + " gave no address")
	}
	var wishes nodeapi.Wishes
	route := func(to net.IPNet) {
		if ones, bits := to.Mask.Size(); ones > 0 && ones < bits || ones == bits && !slices.Contains(wishes.IPs, to.IP.String()) {
			wishes.Routes = append(wishes.Routes, to.String())
		}
	}
	for _, ip := range result.IPs {
		wishes.IPs = append(wishes.IPs, ip.Address.IP.String())
		route(ip.Address)
	}
	for _, r := range result.Routes {
		route(r.Dst)
	}
	c.sandbox.Join.Exact = true
	return result, c.sandbox.Join.Add(wishes)
}

// delegate passes a command on to the IPAM plugin of a tenant's interface, if there is one.
func (c call) delegate(command func(context.Context, string, []byte, invoke.Exec) error) error {
	if c.Network == "" || c.IPAM.Type == "" {
		return nil
	}
	return command(context.Background(), c.IPAM.Type, c.config, nil)
}
