package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/examples"
	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const chainPicture = `                   ┌─► in  firewall  out ─┐
client  eth2 ──────┼─► in  firewall  out ─┼──────► in  gateway
worker1            └─► in  firewall  out ─┘        master, 172.16.1.1`

// These agree with the manifests.
const (
	firewallImage = "sixlane.local/firewall:latest"
	chainGateway  = "172.16.1.1"
	adminPage     = "http://" + chainGateway + ":8080/"
)

// timedOut is what kubectl says of a command that timeout has ended.
const timedOut = "exit code 143"

// Chain shows a client reach a gateway through the replicas of a firewall, and a hop go in under it.
type Chain struct{ Stage }

// Options implements Show.
func (c *Chain) Options() lab.Options { return lab.Options{} }

// Introduce implements Show.
func (c *Chain) Introduce() {
	c.heading("1. Start a Kubernetes cluster of three nodes, all in namespaces")
	c.say("%s\n", chainPicture)
}

// Run implements Show.
func (c *Chain) Run(ctx context.Context, l *lab.Lab) error {
	return c.play(ctx, l, c.loadImage, c.build, c.pass, c.block, c.trace, c.insert, c.showCounters, c.suggest)
}

func (c *Chain) loadImage(ctx context.Context) error {
	files, err := image.Program("/bin/nft", c.lab.LookPath("nft"))
	if err != nil {
		return err
	}
	built, err := image.Build(firewallImage, v1.Config{Env: []string{"PATH=/bin"}}, files)
	if err != nil {
		return err
	}
	return c.lab.LoadImage(ctx, built)
}

func (c *Chain) build(ctx context.Context) error {
	c.heading("2. Make the chain and its pods: kubectl apply -f examples/chain/chain.yaml -f examples/chain/workloads.yaml")
	if _, err := c.kubectl(ctx, examples.Chain+"---\n"+examples.ChainWorkloads, "apply", "--filename=-"); err != nil {
		return err
	}
	if _, err := c.kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=2m", "pod/client"); err != nil {
		return err
	}
	if err := c.await(ctx, "three firewalls and the gateway", func(now v1alpha1.ServiceChainStatus) (bool, error) {
		return now.Summary == "firewall(3) > gateway(1)", nil
	}); err != nil {
		return err
	}
	return c.showSixlane(ctx, "map")
}

// await looks at the chain's status until something holds of it.
func (c *Chain) await(ctx context.Context, what string, holds func(v1alpha1.ServiceChainStatus) (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		printed, err := c.kubectl(ctx, "", "get", "servicechain/intranet", "--output=json")
		if err != nil {
			return false, err
		}
		var chain v1alpha1.ServiceChain
		if err := json.Unmarshal([]byte(printed), &chain); err != nil {
			return false, err
		}
		return holds(chain.Status)
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func (c *Chain) showSixlane(ctx context.Context, arguments ...string) error {
	printed, err := c.command(ctx, "", "sixlane", arguments...)
	if err != nil {
		return err
	}
	c.say("%s", strings.TrimSpace(printed))
	return c.pause(ctx)
}

func (c *Chain) fetch(ctx context.Context, pod, url, seconds string) (string, error) {
	page, err := c.kubectl(ctx, "", "exec", pod, "--", "timeout", seconds, "wget", "-qO-", url)
	return strings.TrimSpace(page), err
}

func (c *Chain) pass(ctx context.Context) error {
	c.heading("3. Send requests that the firewall lets through")
	for _, url := range []string{"http://" + chainGateway + "/", "http://[fd00:172::1]/"} {
		page, err := c.fetch(ctx, "client", url, "60")
		if err != nil {
			return err
		}
		c.say("client:  %-24s %s", url, lit.Sprint(page))
	}
	return c.pause(ctx)
}

func (c *Chain) block(ctx context.Context) error {
	c.heading(`4. Send one that meets its rule: iifname "in" tcp dport 8080 drop`)
	page, err := c.fetch(ctx, "gateway", adminPage, "60")
	if err != nil {
		return err
	}
	c.say("gateway: %-24s %s", adminPage, page)
	if _, err := c.fetch(ctx, "client", adminPage, "2"); err == nil {
		return errors.New("the firewall should have kept the client from " + adminPage)
	} else if !strings.Contains(err.Error(), timedOut) {
		return err
	}
	c.say("client:  %-24s %s", adminPage, lit.Sprint("no answer"))
	return c.pause(ctx)
}

func (c *Chain) trace(ctx context.Context) error {
	c.heading("5. Ask the data plane for a flow's way: sixlane trace client " + chainGateway)
	return c.showSixlane(ctx, "trace", "client", chainGateway)
}

func (c *Chain) insert(ctx context.Context) error {
	c.heading("6. Insert a hop under an open connection: kubectl apply -f examples/chain/meter.yaml, then metered-chain.yaml")
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	line, err := openEcho(c.lab.Command(ctx, topology.Master, "kubectl", "exec", "--stdin", "client", "--", "nc", chainGateway, "7"))
	if err != nil {
		return err
	}
	defer line.close()
	if err := line.exchange(); err != nil {
		return err
	}
	for _, manifest := range []string{examples.ChainMeter, examples.MeteredChain} {
		if err := c.apply(ctx, manifest); err != nil {
			return err
		}
	}
	if err := c.await(ctx, "the connection to pass the meter", func(now v1alpha1.ServiceChainStatus) (bool, error) {
		return hasCarried(now, "meter"), line.exchange()
	}); err != nil {
		return err
	}
	c.say("%s\n", lit.Sprintf("The connection has stayed open, and now passes the meter: all %d of its lines came back.", line.lines))
	return c.showSixlane(ctx, "map")
}

// hasCarried says whether a replica of a hop has passed packets on, both ways.
func hasCarried(chain v1alpha1.ServiceChainStatus, name v1alpha1.HopName) bool {
	i := slices.IndexFunc(chain.Hops, func(hop v1alpha1.HopStatus) bool { return hop.Name == name })
	return i >= 0 && slices.ContainsFunc(chain.Hops[i].Replicas, func(r v1alpha1.ReplicaStatus) bool {
		return r.In != nil && r.Out != nil && r.Out.Received.Packets > 0 && r.In.Sent.Packets > 0
	})
}

func (c *Chain) showCounters(ctx context.Context) error {
	c.heading("7. Read the counters: sixlane status")
	printed, err := c.command(ctx, "", "sixlane", "status", "--wait")
	if err != nil {
		return err
	}
	for paragraph := range strings.SplitSeq(printed, "\n\n") {
		if strings.HasPrefix(strings.ToLower(paragraph), "servicechain") {
			c.say("%s\n", paragraph)
		}
	}
	c.say("What the rule dropped is in a firewall's IN RX, and not in its OUT TX.")
	return c.pause(ctx)
}

func (c *Chain) suggest(context.Context) error {
	c.heading("The lab is still up. Try:")
	c.try("Ping along the chain", "run", " -- kubectl exec client -- ping -c 3 "+chainGateway)
	c.try("Trace another flow, which may get another replica", "run", " -- sixlane trace --chain intranet client gateway -6 --source-port 40001")
	c.try("Draw the chain", "run", " -- sixlane map -o svg > chain.svg")
	c.try("Add a replica, which moves no open flow", "run", " -- kubectl scale deployment firewall --replicas 4")
	c.try("Remove the lab", "down", "")
	return nil
}
