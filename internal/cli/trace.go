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

func newTraceCommand(connect connector) *cobra.Command {
	var (
		output format
		packet packetFlags
	)
	cmd := &cobra.Command{
		Use:   "trace POD POD|SERVICE|ADDRESS",
		Short: "Ask a pod's node what it would do with a packet",
		Long: "Ask a pod's node what it would do with a packet. The node's data plane handles it in a dry run, so\n" +
			"nothing is sent. A pod is NAME or NAMESPACE/NAME, and a Service NAME.svc or NAME.NAMESPACE.svc. Each family\n" +
			"that both ends have is traced.",
		Example: "  sixlane trace client server\n" +
			"  sixlane trace shop/web db/postgres-0 -6 --port 5432\n" +
			"  sixlane trace client kube-dns.kube-system.svc --protocol udp --port 53",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a source and a destination: sixlane trace POD POD|SERVICE|ADDRESS")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := packet.check(cmd.Flags()); err != nil {
				return err
			}
			c, err := connect()
			if err != nil {
				return err
			}
			found, err := c.trace(cmd.Context(), args[0], args[1], packet)
			if err != nil {
				return err
			}
			return output.print(cmd.OutOrStdout(), found)
		},
	}
	addFormatFlag(cmd, &output)
	packet.addTo(cmd.Flags())
	return cmd
}

func (c cluster) trace(ctx context.Context, from, to string, flags packetFlags) (traces, error) {
	source, err := c.findSource(ctx, from)
	if err != nil {
		return traces{}, err
	}
	destination, err := c.findDestination(ctx, to)
	if err != nil {
		return traces{}, err
	}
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
		if result.Arrival != nil {
			c.followToFarNode(ctx, &result)
		}
		found.results = append(found.results, result)
	}
	return found, nil
}

// followToFarNode asks the node that judges ingress. If it cannot answer, the first half is still worth having.
func (c cluster) followToFarNode(ctx context.Context, result *trace.Result) {
	arrival := result.Arrival
	var far trace.Result
	agent, err := c.findAgent(ctx, arrival.Node)
	if err == nil {
		far, err = c.ask(ctx, agent, arrival.Packet)
	}
	if err != nil {
		arrival.Explanation = err.Error()
		return
	}
	result.Ingress, arrival.Verdict, arrival.Reason, arrival.Explanation = far.Ingress, far.Verdict, far.Reason, far.Explanation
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
