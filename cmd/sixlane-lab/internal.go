package main

import (
	"context"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/machine"
)

// newInternalCommand holds the processes that a lab starts inside itself.
func newInternalCommand() *cobra.Command {
	internal := &cobra.Command{Use: "internal", Hidden: true}
	for use, run := range map[string]func(string) error{
		"boot SPEC":           machine.Boot,
		"supervise SOCKET":    machine.Supervise,
		"registry FOLDER":     lab.ServeRegistry,
		"edge CONFIG":         lab.RunEdge,
		"route-locators LAB":  keepRouted((*lab.Lab).KeepLocatorsRouted),
		"route-blocks LAB":    keepRouted((*lab.Lab).KeepBlocksRouted),
		"route-localsids LAB": keepRouted((*lab.Lab).KeepLocalSIDsRouted),
	} {
		internal.AddCommand(&cobra.Command{
			Use:  use,
			Args: cobra.ExactArgs(1),
			RunE: func(_ *cobra.Command, args []string) error { return run(args[0]) },
		})
	}
	internal.AddCommand(&cobra.Command{Use: "delay LAB A B", Args: cobra.ExactArgs(3), RunE: runDelay})
	return internal
}

func runDelay(_ *cobra.Command, args []string) error {
	l, err := lab.Open(args[0])
	if err != nil {
		return err
	}
	return l.RunDelay(args[1], args[2])
}

func keepRouted(keep func(*lab.Lab, context.Context) error) func(string) error {
	return func(name string) error {
		l, err := lab.Open(name)
		if err != nil {
			return err
		}
		return keep(l, context.Background())
	}
}
