package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"sixlane.dev/sixlane/internal/cni"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
)

// A pod that finds the node's blocks full waits this long for the controller to add one.
const (
	blockWait = 5 * time.Second
	blockPoll = 50 * time.Millisecond
)

var errNoNamespace = errors.New("the request brought no network namespace")

func (a *agent) server() nodeapi.Server {
	server := nodeapi.Server{}
	nodeapi.Handle(server, nodeapi.Add, a.add)
	nodeapi.Handle(server, nodeapi.Del, a.del)
	nodeapi.Handle(server, nodeapi.Check, a.check)
	nodeapi.Handle(server, nodeapi.GC, a.collect)
	nodeapi.Handle(server, nodeapi.Trace, a.trace)
	nodeapi.Handle(server, nodeapi.Ready, func(context.Context, nodeapi.Nothing, *os.File) (nodeapi.Nothing, error) {
		return nodeapi.Nothing{}, a.ready()
	})
	return server
}

func (a *agent) add(ctx context.Context, sandbox nodeapi.Sandbox, netns *os.File) (*current.Result, error) {
	if netns == nil {
		return nil, errNoNamespace
	}
	for deadline := time.Now().Add(blockWait); ; time.Sleep(blockPoll) {
		terms, err := a.terms()
		if err != nil {
			return nil, types.NewError(types.ErrTryAgainLater, "the node is not ready: "+err.Error(), "")
		}
		result, err := a.attacher.Add(sandbox, netns, terms)
		if err == nil {
			slog.Info("attached", "pod", sandbox.Pod, "link", result.Interfaces[0].Name)
			return result, nil
		}
		if !errors.Is(err, ipam.ErrExhausted) || time.Now().After(deadline) || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (a *agent) terms() (cni.Terms, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.problem != nil {
		return cni.Terms{}, a.problem
	}
	return cni.Terms{Blocks: a.result.OpenBlocks, MTU: a.result.State.Node.MTU}, nil
}

func (a *agent) del(ctx context.Context, sandbox nodeapi.Sandbox, _ *os.File) (nodeapi.Nothing, error) {
	defer a.update(ctx, false)
	return nodeapi.Nothing{}, a.attacher.Del(sandbox)
}

func (a *agent) collect(ctx context.Context, survivors nodeapi.Survivors, _ *os.File) (nodeapi.Nothing, error) {
	defer a.update(ctx, false)
	return nodeapi.Nothing{}, a.attacher.GC(survivors)
}

func (a *agent) check(_ context.Context, sandbox nodeapi.Sandbox, netns *os.File) (*current.Result, error) {
	if netns == nil {
		return nil, errNoNamespace
	}
	return a.attacher.Check(sandbox, netns)
}
