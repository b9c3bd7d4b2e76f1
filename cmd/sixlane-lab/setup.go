package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/hack"
)

func newSetupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "setup [lab|tools|test|lint|generate|interop|vpp|conformance]...",
		Short: "Install what the lab needs, on Debian or Ubuntu with micromamba",
		Long: `Install what the lab needs, on Debian or Ubuntu with micromamba.

Servers are unpacked into $SIXLANE_CACHE (default ~/.cache/sixlane), and none is started.
Libraries and command-line tools are installed with apt, through sudo if need be.`,
		RunE: func(cmd *cobra.Command, groups []string) error {
			script := exec.CommandContext(cmd.Context(), "bash", append([]string{"-c", hack.Setup, "setup"}, groups...)...)
			script.Stdin, script.Stdout, script.Stderr = os.Stdin, os.Stdout, os.Stderr
			if err := script.Run(); err != nil {
				return fmt.Errorf("setup failed: %w", err)
			}
			return nil
		},
	}
}
