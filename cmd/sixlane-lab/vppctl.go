package main

import (
	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newVPPCtlCommand(name *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "vppctl NODE [COMMAND]",
		Short:   "Run vppctl on a node's VPP",
		Example: "  sixlane-lab vppctl worker1 show interface",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			vppctl, err := l.VPPCtl(args[0])
			if err != nil {
				return err
			}
			return l.Exec(args[0], append(vppctl, args[1:]...))
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
