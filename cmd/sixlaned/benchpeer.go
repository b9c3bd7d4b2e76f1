package main

import (
	"time"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/podbench/peer"
)

func benchPeerCommand() *cobra.Command {
	var patience time.Duration
	cmd := &cobra.Command{
		Use: "bench-peer", Short: "Send or receive the traffic that standard input asks for, for `sixlane bench`", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return untilStopped(cmd.Context(), peer.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), patience))
		},
	}
	cmd.Flags().DurationVar(&patience, "patience", time.Minute, "how long to wait for a request")
	return cmd
}
