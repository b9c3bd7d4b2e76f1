// Command sixlane-cni is the CNI plugin. It speaks the specification to the runtime, and leaves the work to the agent.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	cniversion "github.com/containernetworking/cni/pkg/version"
	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/version"
)

func main() {
	skel.PluginMainFuncs(skel.CNIFuncs{
		Add: parsed(add), Del: parsed(del), Check: parsed(check), GC: parsed(collect), Status: parsed(status),
	}, cniversion.All, "Sixlane CNI plugin "+version.Version)
}

func add(call call) error {
	attach := addTenant
	if call.Network == "" {
		attach = addPrimary
	}
	result, err := attach(call)
	if errors.Is(err, nodeapi.ErrNoAgent) {
		return types.NewError(types.ErrTryAgainLater, err.Error(), "")
	} else if err != nil {
		return err
	}
	if call.previous != nil {
		result = appendResult(call.previous, result)
	}
	return types.PrintResult(result, call.CNIVersion)
}

func addPrimary(call call) (*current.Result, error) { return call.inSandbox(nodeapi.Add) }

// appendResult keeps what the plugins before us did.
func appendResult(previous, ours *current.Result) *current.Result {
	for _, ip := range ours.IPs {
		ip.Interface = current.Int(*ip.Interface + len(previous.Interfaces))
	}
	previous.Interfaces = append(previous.Interfaces, ours.Interfaces...)
	previous.IPs = append(previous.IPs, ours.IPs...)
	previous.Routes = append(previous.Routes, ours.Routes...)
	return previous
}

// del frees delegated addresses only once nothing can use them.
func del(call call) error {
	if err := detach(call); err != nil {
		return err
	}
	return call.delegate(invoke.DelegateDel)
}

// detach needs no agent, so that a pod can always stop. The next agent finds the veth gone, and collects the lease.
func detach(call call) error {
	_, err := nodeapi.Call[nodeapi.Nothing](call.Socket, nodeapi.Del, call.sandbox, nil)
	if !errors.Is(err, nodeapi.ErrNoAgent) {
		return err
	}
	veth, err := netlink.LinkByName(nodeapi.LinkName(call.sandbox.ContainerID, call.sandbox.Interface))
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil
	} else if err != nil {
		return err
	}
	return netlink.LinkDel(veth)
}

func check(call call) error {
	if call.previous == nil {
		return types.NewError(types.ErrInvalidNetworkConfig, "CHECK needs a prevResult", "")
	}
	actual, err := call.inSandbox(nodeapi.Check)
	if err != nil {
		return err
	}
	for _, ip := range actual.IPs {
		if !slices.ContainsFunc(call.previous.IPs, func(known *current.IPConfig) bool { return known.Address.IP.Equal(ip.Address.IP) }) {
			return fmt.Errorf("the sandbox has the address %s, which prevResult does not list", ip.Address.IP)
		}
	}
	return call.delegate(invoke.DelegateCheck)
}

func collect(call call) error {
	survivors := nodeapi.Survivors{Configuration: call.Name, Attachments: call.ValidAttachments}
	_, err := nodeapi.Call[nodeapi.Nothing](call.Socket, nodeapi.GC, survivors, nil)
	return errors.Join(err, call.delegate(invoke.DelegateGC))
}

func status(call call) error {
	if _, err := nodeapi.Call[nodeapi.Nothing](call.Socket, nodeapi.Ready, nodeapi.Nothing{}, nil); err != nil {
		// Not "limited connectivity": the pods that run do not need the agent.
		return types.NewError(types.ErrPluginNotAvailable, err.Error(), "")
	}
	return call.delegate(invoke.DelegateStatus)
}

// inSandbox calls the agent with the sandbox's network namespace.
func (c call) inSandbox(operation nodeapi.Operation) (*current.Result, error) {
	netns, err := os.Open(c.sandbox.Netns)
	if err != nil {
		return nil, types.NewError(types.ErrInvalidNetNS, "cannot open the sandbox's network namespace", err.Error())
	}
	defer netns.Close()
	return nodeapi.Call[*current.Result](c.Socket, operation, c.sandbox, netns)
}
