package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/bench"
)

var benchFormats = map[string]func(io.Writer, []bench.Result) error{"table": bench.WriteTable, "json": bench.WriteJSON}

func newBenchCommand(name *string) *cobra.Command {
	var options bench.Options
	var format string
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure Sixlane against plain routing, VXLAN and kube-proxy",
		Long: `Measure Sixlane against plain routing, VXLAN and kube-proxy, and time its control plane, in about ten minutes.

It makes its own networks and its own labs, one at a time and named "bench" unless --name is given, and removes them.`,
		Example: `  sixlane-lab bench -o json
  sixlane-lab bench --variants routed,srv6-routable --tests tcp,pps
  sixlane-lab bench --tests service-connect,services-10k
  sixlane-lab bench --tests inject-latency,load-10k`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := benchFormats[format]
			if write == nil {
				return fmt.Errorf("there is no output format %q: choose table or json", format)
			}
			options.Lab = "bench"
			if cmd.Flags().Changed("name") {
				options.Lab = *name
			}
			results, err := runBench(cmd.Context(), options, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return write(cmd.OutOrStdout(), results)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&format, "output", "o", "table", "table or json")
	flags.IntVar(&options.Rounds, "rounds", 20, "how often the networks are built and measured; half as often for Services")
	flags.DurationVar(&options.Duration, "duration", 400*time.Millisecond, "each variant's time in one test of a round")
	flags.StringSliceVar(&options.Variants, "variants", nil, "some of "+strings.Join(bench.Variants(), ","))
	flags.StringSliceVar(&options.Tests, "tests", nil, "some of "+strings.Join(bench.Tests(), ","))
	flags.BoolVar(&options.NoCluster, "no-cluster", false, "leave out the tests that need a lab")
	return cmd
}

func runBench(ctx context.Context, options bench.Options, progress io.Writer) (results []bench.Result, err error) {
	if options.Programs, err = programsFolder(); err != nil {
		return nil, err
	}
	options.Progress = timedSteps(progress)

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	results, err = bench.Run(ctx, options)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("interrupted: %w", err)
	}
	return results, err
}
