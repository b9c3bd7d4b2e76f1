package main

import (
	"errors"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newLinkCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:     "link A B up|down|drop",
		Short:   "Mend a link, unplug it, or have it lose every packet while it stays up",
		Example: "  sixlane-lab link r2 r7 down\n  sixlane-lab link worker1 switch drop",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 3 {
				return errors.New("link needs two hosts and a state, as in `sixlane-lab link r2 r7 down`")
			}
			state, err := lab.ParseLinkState(args[2])
			if err != nil {
				return err
			}
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			return l.SetLink(args[0], args[1], state)
		},
	}
}
