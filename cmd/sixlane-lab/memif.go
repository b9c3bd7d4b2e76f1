package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/memif"
)

func newMemifCommand(name *string) *cobra.Command {
	var options memif.Options
	cmd := &cobra.Command{
		Use:   "memif pod/NAME INTERFACE [-- COMMAND]",
		Short: "Connect to a pod's memif, and run a program of this machine behind it",
		Long: `Connect to a pod's memif as its client, and put a Linux stack with the pod's addresses behind it.
With no command, that answers ping until it is interrupted.`,
		Example: "  sixlane-lab memif pod/fast memif1 -- ping 192.168.0.2",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			options.Interface = args[1]
			peer, err := l.StartMemif(args[0], options)
			if err != nil {
				return err
			}
			defer peer.Close()
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			if err := awaitConnection(ctx, peer); err != nil {
				return fmt.Errorf("%s of %s: %w", args[1], args[0], err)
			}
			if len(args) == 2 {
				fmt.Fprintln(cmd.ErrOrStderr(), "Connected. Interrupt to hang up.")
				<-ctx.Done()
				return nil
			}
			behind := l.Command(ctx, peer.Namespace(), args[2], args[3:]...)
			behind.Stdin, behind.Stdout, behind.Stderr = os.Stdin, os.Stdout, os.Stderr
			return behind.Run()
		},
	}
	cmd.Flags().BoolVar(&options.L3, "l3", false, "the pod's annotation says layer L3")
	cmd.Flags().Uint16Var(&options.Queues, "queues", 1, "how many queues to ask for")
	return cmd
}

func awaitConnection(ctx context.Context, peer *memif.Peer) error {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for peer.Problem() != nil && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return peer.Problem()
}
