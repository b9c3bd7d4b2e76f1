package main

import (
	"errors"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newJoinCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "join OTHER",
		Short: "Link this lab's underlay to that of another site, until either goes down",
		Example: "  sixlane-lab up --name east --site 1\n  sixlane-lab up --name west --site 2\n" +
			"  sixlane-lab join --name east west",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("join needs the other lab's name, as in `sixlane-lab join --name east west`")
			}
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			other, err := lab.Open(args[0])
			if err != nil {
				return err
			}
			return l.Join(cmd.Context(), other)
		},
	}
}
