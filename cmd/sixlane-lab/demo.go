package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sixlane.dev/sixlane/internal/demo"
	"sixlane.dev/sixlane/internal/lab"
)

func newDemoCommand(name *string) *cobra.Command {
	playing := func(newShow func(demo.Stage) demo.Show) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			stage := demo.Stage{Out: cmd.OutOrStdout(), Program: invocation(), NameFlag: nameFlag(*name)}
			if term.IsTerminal(int(os.Stdout.Fd())) {
				stage.Pause = 3 * time.Second
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			return runDemo(ctx, newShow(stage), *name, stage.Out)
		}
	}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch pods' traffic change path across a backbone, and survive a failure",
		Args:  cobra.NoArgs,
		RunE:  playing(func(stage demo.Stage) demo.Show { return &demo.Paths{Stage: stage} }),
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "vpn-gateway",
		Short: "Watch an outside client reach an office through WireGuard and NAT, on three tenant networks",
		Args:  cobra.NoArgs,
		RunE:  playing(func(stage demo.Stage) demo.Show { return &demo.Gateway{Stage: stage} }),
	}, &cobra.Command{
		Use:   "chain",
		Short: "Watch a client reach a gateway through the replicas of a firewall, and a hop go in under it",
		Args:  cobra.NoArgs,
		RunE:  playing(func(stage demo.Stage) demo.Show { return &demo.Chain{Stage: stage} }),
	})
	return cmd
}

// runDemo leaves the lab up unless it is interrupted. It never takes over a lab, which may hold someone's work.
func runDemo(ctx context.Context, show demo.Show, name string, progress io.Writer) error {
	down := invocation() + " down" + nameFlag(name)
	if _, err := lab.Open(name); err == nil {
		return fmt.Errorf("lab %q is already up, and the demo needs a fresh one: remove it with `%s`, or give the demo another --name", name, down)
	} else if !errors.Is(err, lab.ErrNotUp) {
		return err
	}

	show.Introduce()
	options := show.Options()
	options.Name = name
	l, err := up(ctx, options, progress)
	if err != nil {
		return err
	}
	err = show.Run(ctx, l)
	if ctx.Err() != nil {
		return errors.Join(errors.New("interrupted: removing the lab"), l.Down())
	} else if err != nil {
		return fmt.Errorf("%w\nthe lab is still up, with its logs in %s: remove it with `%s`", err, l.Logs(), down)
	}
	return nil
}

// invocation is how the user would start this program again from the same shell.
func invocation() string {
	if os.Getenv("SUDO_USER") != "" {
		return "sudo " + os.Args[0]
	}
	return os.Args[0]
}
