package main

import (
	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newDownCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove a lab, and end the commands that still run in it",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return lab.Down(*name) },
	}
}
