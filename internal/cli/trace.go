package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/trace"
)

// traces is what `sixlane trace` prints: one result for each family.
type traces struct {
	source, destination string
	results             []trace.Result
}

// MarshalJSON gives a list even for one family, so that a script sees one shape.
func (t traces) MarshalJSON() ([]byte, error) { return json.Marshal(t.results) }

// carrier is the tenant network or the ServiceChain that the user has named, if any.
type carrier struct{ network, chain string }

func newTraceCommand(connect connector) *cobra.Command {
	var (
		output format
		packet packetFlags
		by     carrier
	)
	cmd := &cobra.Command{
		Use:   "trace POD POD|SERVICE|ADDRESS",
		Short: "Ask a pod's node what it would do with a packet",
		Long: "Ask a pod's node what it would do with a packet. The node's data plane handles it in a dry run, so\n" +
			"nothing is sent. A pod is NAME or NAMESPACE/NAME, and a Service NAME.svc or NAME.NAMESPACE.svc. Each family\n" +
			"that both ends have is traced.\n\n" +
			"On a tenant network, POD@INTERFACE chooses among a pod's interfaces there.\n\n" +
			"A ServiceChain is traced hop by hop. It is chosen by --chain, by POD@INTERFACE, or by an address that the source\n" +
			"routes into it. A destination pod then stands for the hop that it serves.",
		Example: "  sixlane trace client server\n" +
			"  sixlane trace shop/web db/postgres-0 -6 --port 5432\n" +
			"  sixlane trace client kube-dns.kube-system.svc --protocol udp --port 53\n" +
			"  sixlane trace --network blue upf@eth2 10.20.0.1\n" +
			"  sixlane trace --chain intranet client gateway",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a source and a destination: sixlane trace POD POD|SERVICE|ADDRESS")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if by.network != "" && by.chain != "" {
				return errors.New("give --network or --chain, and not both")
			}
			if err := packet.check(cmd.Flags()); err != nil {
				return err
			}
			c, err := connect()
			if err != nil {
				return err
			}
			found, err := c.trace(cmd.Context(), args[0], args[1], by, packet)
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), found)
		},
	}
	addFormatFlag(cmd, &output)
	cmd.Flags().StringVar(&by.network, "network", "", "The tenant network to send on (default: a Service's own, or else the pod network)")
	cmd.Flags().StringVar(&by.chain, "chain", "", "The ServiceChain to send by: NAME in the source's namespace, or NAMESPACE/NAME")
	packet.addTo(cmd.Flags())
	return cmd
}

func (c cluster) trace(ctx context.Context, from, to string, by carrier, flags packetFlags) (traces, error) {
	source, err := c.findSource(ctx, from)
	if err != nil {
		return traces{}, err
	}
	destination, err := c.findDestination(ctx, to)
	if err != nil {
		return traces{}, err
	}
	if by.network == "" {
		if named, err := c.namedChain(ctx, by.chain, source, destination); err != nil {
			return traces{}, err
		} else if named != nil {
			return c.traceNamedChain(ctx, *named, source, destination, flags)
		}
	}
	if err := c.putOnNetwork(ctx, by.network, &source, &destination); err != nil {
		return traces{}, err
	}
	if source.network == "" && destination.isAddress() {
		if found, err := c.traceRoutedChain(ctx, source, destination, flags); err != nil || found.results != nil {
			return found, err
		}
	}
	found, err := c.askSource(ctx, source, destination, flags)
	for i, result := range found.results {
		if result.Arrival != nil {
			result.Arrival.Packet.Network = source.network
			c.followToFarNode(ctx, &found.results[i])
		}
	}
	return found, err
}

// askSource asks the source's node about a packet of each family.
func (c cluster) askSource(ctx context.Context, source, destination end, flags packetFlags) (traces, error) {
	packets, err := flags.packets(source, destination)
	if err != nil {
		return traces{}, err
	}
	agent, err := c.findAgent(ctx, source.node)
	if err != nil {
		return traces{}, err
	}
	found := traces{source: source.name, destination: destination.name}
	for _, packet := range packets {
		result, err := c.ask(ctx, agent, packet)
		if err != nil {
			return traces{}, fmt.Errorf("tracing %s to %s on node %s: %w", packet.Source, packet.Destination, source.node, err)
		}
		found.results = append(found.results, result)
	}
	return found, nil
}

// followToFarNode asks the node that judges ingress. If it cannot answer, the first half is still worth having.
func (c cluster) followToFarNode(ctx context.Context, result *trace.Result) {
	arrival := result.Arrival
	far, err := c.askNode(ctx, arrival.Node, arrival.Packet)
	if err != nil {
		arrival.Explanation = err.Error()
		return
	}
	result.Ingress, arrival.Verdict, arrival.Reason, arrival.Explanation = far.Ingress, far.Verdict, far.Reason, far.Explanation
}

func (c cluster) askNode(ctx context.Context, node string, packet trace.Packet) (trace.Result, error) {
	agent, err := c.findAgent(ctx, node)
	if err != nil {
		return trace.Result{}, err
	}
	return c.ask(ctx, agent, packet)
}

func (c cluster) findAgent(ctx context.Context, node string) (*corev1.Pod, error) {
	pods, err := c.pods(ctx, agentComponent, client.MatchingFields{"spec.nodeName": node})
	if err != nil {
		return nil, err
	}
	agent := agentsByNode(pods)[node]
	if agent == nil || isRestoring(agent) {
		return nil, fmt.Errorf("node %s has no agent in namespace %s; see `sixlane status`", node, c.sixlaneNamespace)
	}
	if cause := whyNotRunning(agent, agentComponent); cause != "" {
		return nil, fmt.Errorf("the agent on node %s is not running: %s", node, cause)
	}
	return agent, nil
}

func (c cluster) ask(ctx context.Context, agent *corev1.Pod, packet trace.Packet) (trace.Result, error) {
	question, err := json.Marshal(packet)
	if err != nil {
		return trace.Result{}, err
	}
	answer, err := c.exec(ctx, agent, question, "sixlaned", "trace")
	if err != nil {
		return trace.Result{}, err
	}
	var result trace.Result
	if err := json.Unmarshal(answer, &result); err != nil {
		return trace.Result{}, fmt.Errorf("reading the agent's answer: %w", err)
	}
	return result, nil
}
