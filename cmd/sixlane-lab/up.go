package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newUpCommand(name *string) *cobra.Command {
	var options lab.Options
	var vpp bool
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Start a lab, and return when pods can run",
		Example: "  sixlane-lab up --topology backbone --set locators.routable=true",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Name = *name
			if vpp {
				options.Values = append(lab.Values{lab.WithVPP}, options.Values...)
			}
			if _, err := up(cmd.Context(), options, cmd.ErrOrStderr()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The lab is up. Try: %s run%s -- kubectl get nodes -o wide\n", invocation(), nameFlag(*name))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Topology, "topology", "basic", "basic (one switch), subnets (two, and a router) or backbone (eight IS-IS routers)")
	flags.IntVar((*int)(&options.Site), "site", 0, "a number from 1 to 9 that gives the lab addresses of its own, so that it can join another (basic only)")
	flags.StringArrayVar((*[]string)(&options.Values), "set", nil, "a chart value, as `KEY=VALUE`; may be repeated")
	flags.BoolVar(&vpp, "vpp", false, "run the vpp on PATH on the nodes; --set dataplane=vpp does too, as does any --set vpp.KEY=VALUE")
	flags.BoolVar(&options.NoInstall, "no-install", false, "stop at a cluster without Sixlane")
	flags.BoolVar(&options.Multus, "multus", false, "run the pods' plugins under Multus; --set cni.secondary=true does too, with bridge as the primary one")
	flags.IntVar(&options.Edges, "edges", 0, "how many provider edges to make hosts for, each with a customer")
	flags.BoolVar(&options.NodeCIDRs, "node-cidrs", false, "have the controller manager give each node podCIDRs")
	flags.StringVar(&options.ProxyMode, "proxy-mode", "nftables", "kube-proxy's mode: nftables or iptables")
	flags.BoolVar(&options.IPv4Primary, "ipv4-primary", false, "put IPv4 first for nodes, Services and the API server (not on backbone)")
	flags.BoolVar(&options.KeepOnFailure, "keep", false, "leave the lab in place if it fails to come up, or is interrupted")
	return cmd
}

// up starts a lab from the programs beside this one, shows its progress, and tidies up if interrupted.
func up(ctx context.Context, options lab.Options, progress io.Writer) (started *lab.Lab, err error) {
	if options.Programs, err = programsFolder(); err != nil {
		return nil, err
	}
	options.Progress = timedSteps(progress)

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	started, err = lab.Up(ctx, options)
	if err != nil && ctx.Err() != nil && !options.KeepOnFailure {
		return nil, fmt.Errorf("stopped, and removed the lab: %w", err)
	}
	return started, err
}

func nameFlag(name string) string {
	if name == lab.DefaultName {
		return ""
	}
	return " --name " + name
}
