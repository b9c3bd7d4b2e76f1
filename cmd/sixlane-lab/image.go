package main

import (
	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/image"
)

func newImageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "image FILE",
		Short: "Write Sixlane's image as a tarball, from the programs beside this one",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			programs, err := programsFolder()
			if err != nil {
				return err
			}
			built, err := image.Sixlane(programs)
			if err != nil {
				return err
			}
			return built.Save(args[0])
		},
	}
}
