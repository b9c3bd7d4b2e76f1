package lab

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sixlane.dev/sixlane/internal/lab/cgroup"
	"sixlane.dev/sixlane/internal/lab/toolbox"
)

// Up starts a lab and returns when pods can run in it. The lab outlives ctx and the caller, until Down.
// If Up fails or ctx ends first, nothing is left.
func Up(ctx context.Context, options Options) (*Lab, error) {
	l, err := describe(options)
	if err != nil {
		return nil, err
	}
	lock, err := claim(l.Name())
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	err = l.start(ctx)
	switch {
	case err == nil:
		return l, l.markStarted()
	case options.KeepOnFailure:
		return nil, errors.Join(fmt.Errorf("%w\nthe lab was kept, and its logs are in %s", err, l.Logs()), l.markStarted())
	}
	return nil, errors.Join(err, l.Down())
}

// describe checks all that can be checked before anything is made.
func describe(options Options) (l *Lab, err error) {
	l = &Lab{}
	if l.Options, l.Topology, err = options.complete(); err != nil {
		return nil, err
	}
	if l.Toolbox, err = toolbox.Find(); err != nil {
		return nil, err
	}
	if err := l.preflight(); err != nil {
		return nil, err
	}
	l.Hierarchies, err = cgroup.Hierarchies()
	return l, err
}

// step is a part of Up, which starts as soon as those that it needs are done.
type step struct {
	result string
	needs  []*step
	do     func(context.Context) error
	done   chan struct{}
}

func (l *Lab) steps() []*step {
	var steps []*step
	add := func(result string, do func(context.Context) error, needs ...*step) *step {
		steps = append(steps, &step{result, needs, do, make(chan struct{})})
		return steps[len(steps)-1]
	}
	hosts := add(fmt.Sprintf("%d hosts and %d links are up", len(l.Topology.Hosts), len(l.Topology.Cables())), l.buildHosts)
	network := hosts
	if len(l.routers()) > 0 {
		network = add("IS-IS has converged", l.startRouters, hosts)
	}
	api := add("the API server is ready", l.startControlPlane, hosts)
	if l.Options.Multus {
		api = add("Multus has its kinds and its rights", l.deployMultus, api)
	}
	images := add("containerd has the images", l.startRuntimes, hosts)
	nodes := add("the nodes have joined", l.startNodes, network, api, images)
	dns := add("CoreDNS is deployed", l.deployDNS, api)
	var injecting *step
	if l.hasInjector() {
		injecting = add("the injector is running", func(ctx context.Context) error { return l.runInjector(ctx, l.Options.Values) }, network)
	}
	if !l.Options.NoInstall {
		chart := add("the chart is installed", func(ctx context.Context) error { return l.applyChart(ctx, l.Options.Values) }, api)
		agents := add("Sixlane runs on every node", l.waitForSixlane, chart, nodes)
		add("pods run, and names resolve from every node", l.waitForPods, agents, dns)
		if l.Options.Values.runsVPP() {
			add("VPP runs, and its nodes have published it", l.waitForVPP, agents)
		}
		if len(l.routers()) > 0 {
			block := l.Options.Values.locatorBlock()
			applied := add("the Topology is applied", func(ctx context.Context) error { return l.applyTopology(ctx, block) }, chart)
			add("the Topology is Ready", l.waitForTopology, applied, agents)
		}
		if injecting != nil {
			peer := add("the injector has a BGPPeer", func(ctx context.Context) error { return l.peerWithInjector(ctx, l.Options.Values) }, chart)
			add("the injector has a session with every node", l.WaitForInjector, peer, injecting, agents)
		}
	}
	return steps
}

func (l *Lab) start(ctx context.Context) error {
	if err := l.buildShell(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	group, groupCtx := errgroup.WithContext(ctx)
	var reporting sync.Mutex
	for _, step := range l.steps() {
		group.Go(func() error {
			if err := step.run(groupCtx); err != nil || l.Options.Progress == nil {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			l.Options.Progress(step.result)
			return nil
		})
	}
	go l.stopOnCrash(ctx, stop)
	err := group.Wait()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *step) run(ctx context.Context) error {
	for _, need := range s.needs {
		select {
		case <-need.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := s.do(ctx); err != nil {
		return err
	}
	close(s.done)
	return nil
}

// stopOnCrash spares the user a long wait for something that will never come.
func (l *Lab) stopOnCrash(ctx context.Context, stop context.CancelCauseFunc) {
	for ticks := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if err := l.Crashes(); err != nil {
				stop(err)
			}
		}
	}
}
