// Command conformance runs Kubernetes' own network tests and Cyclonus in a lab. `make conformance` builds all it needs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

type options struct {
	suites    []string
	focus     string
	list      bool
	processes int
	lab       lab.Options
}

func main() {
	// A closed pipe must not end the program before it has removed its lab.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var o options
	var ipv6 bool
	cmd := &cobra.Command{
		Use:   "conformance",
		Short: "Run Kubernetes' own network tests and Cyclonus in a lab",
		Example: `  make conformance ARGS='--suites networkpolicy'
  make conformance ARGS='--focus HostPort --ipv6'`,
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.processes < 1 {
				return errors.New("--processes must be at least 1")
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			o.lab.Programs, o.lab.IPv4Primary = filepath.Dir(self), !ipv6
			return run(cmd.Context(), o, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.suites, "suites", suiteNames(), "the suites to run")
	flags.StringVar(&o.focus, "focus", "", "run only the tests whose names match this regular expression")
	flags.BoolVar(&o.list, "list", false, "print the tests' names, and run none")
	flags.IntVar(&o.processes, "processes", 6, "how many of Kubernetes' tests run at once")
	flags.StringVar(&o.lab.Name, "name", "conformance", "the lab's name")
	// IPv4 is the default because Cyclonus writes "every address" as 0.0.0.0/0.
	flags.BoolVar(&ipv6, "ipv6", false, "make IPv6 the cluster's primary family, which is the one that the tests use")
	flags.StringVar(&o.lab.ProxyMode, "proxy-mode", "nftables", "kube-proxy's mode: nftables or iptables")
	return cmd
}
