package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// timedSteps returns a function that prints each step, with the time since this call.
func timedSteps(out io.Writer) func(step string) {
	start := time.Now()
	return func(step string) { fmt.Fprintf(out, "%5.1fs  %s\n", time.Since(start).Seconds(), step) }
}

// untilInterrupted turns Ctrl-C and its kin into the end of a context, so that there is time to tidy up.
func untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
