package lab

import (
	"context"
	"fmt"
	"time"
)

// patience is the longest that the lab waits for any one thing.
const patience = 2 * time.Minute

// waitFor repeats check until it passes. If it never does, the error holds its last complaint.
func waitFor(ctx context.Context, what string, interval time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up after %v", patience))
	defer cancel()
	var complaint error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, context.Cause(ctx), complaint)
		case <-time.After(interval):
		}
	}
}

// How often to look at something in the kernel, and at something behind the API server.
const (
	kernelPoll = 20 * time.Millisecond
	apiPoll    = 200 * time.Millisecond
)
