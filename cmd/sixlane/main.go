// Command sixlane shows an operator what Sixlane is doing in a cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"sixlane.dev/sixlane/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
