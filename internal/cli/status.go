package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const statusPollInterval = time.Second

func newStatusCommand(connect connector) *cobra.Command {
	var (
		output  format
		shown   viewFlags
		wait    bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the nodes, the BGP sessions, the Networks, the ServiceChains, the Lanes, the SR policies, and every problem with its cause",
		Long: "Show the nodes, the BGP sessions, the Networks, the ServiceChains, the Lanes, the SR policies, and every problem with its cause.\n\n" +
			"The exit code is 1 unless the controller, every node, every Network, every ServiceChain, the Topology, every Lane and every\n" +
			"SRPolicy is ready. A failed link, a peer that is down, an invalid path from BGP, a degraded Network or ServiceChain\n" +
			"and a broken ConfigMap are warnings, which do not count.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connect()
			if err != nil {
				return err
			}
			if !wait {
				timeout = 0
			}
			found, err := awaitReady(cmd.Context(), c, timeout, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			view, err := shown.of(found)
			if err != nil {
				return err
			}
			if err := output.print(cmd.OutOrStdout(), view); err != nil || found.Ready {
				return err
			}
			return errNotReady
		},
	}
	addFormatFlag(cmd, &output)
	shown.addTo(cmd.Flags())
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until everything is ready")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "How long --wait waits")
	return cmd
}

// awaitReady reads the status until it is ready or the time is up, and returns the last reading.
// It outlasts an API server that is out of reach, but not one that refuses the user.
func awaitReady(ctx context.Context, c cluster, timeout time.Duration, progress io.Writer) (status, error) {
	deadline, lastSaid := time.Now().Add(timeout), ""
	for {
		found, err := readStatus(ctx, c)
		if found.Ready || !time.Now().Before(deadline) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return found, err
		}
		if obstacle := firstObstacle(found, err); obstacle != lastSaid && ctx.Err() == nil {
			fmt.Fprintln(progress, "Waiting:", escapeText(obstacle))
			lastSaid = obstacle
		}
		select {
		case <-ctx.Done():
			return status{}, ctx.Err()
		case <-time.After(min(statusPollInterval, time.Until(deadline))):
		}
	}
}

func readStatus(ctx context.Context, c cluster) (status, error) {
	objects, err := readSnapshot(ctx, c)
	if err != nil {
		return status{}, err
	}
	return summarize(objects), nil
}

func firstObstacle(found status, err error) string {
	if err != nil {
		return err.Error()
	}
	return found.Problems[0].Object + ": " + found.Problems[0].Reason
}
