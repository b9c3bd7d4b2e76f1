package podbench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"sixlane.dev/sixlane/internal/podbench/peer"
)

// statusLag is how long a kubelet may take to report that a container has ended.
const statusLag = 3 * time.Second

var (
	errProtocol = errors.New("its image does not match this command")
	errHungUp   = errors.New("the connection to its pod has ended")
)

// line carries requests to a pod, by way of the API server. It needs no pod network, and so can report on one that is broken.
type line struct {
	requests *json.Encoder
	replies  *json.Decoder
	hangUp   func()
}

func (c Cluster) dial(ctx context.Context, pod *corev1.Pod) *line {
	ctx, cancel := context.WithCancel(ctx)
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	// The input only ever ends: the Kubernetes client would log a failure of it.
	end := func(cause error) {
		out.CloseWithError(cause)
		requests.Close()
		cancel()
	}
	go func() {
		if err := c.Attach(ctx, pod, containerName, in, out); err != nil {
			end(fmt.Errorf("%w: %w", errHungUp, err))
		}
		end(errHungUp)
	}()
	return &line{json.NewEncoder(requests), json.NewDecoder(replies), func() { end(errHungUp) }}
}

// call hangs up if ctx ends, since the next reply would be the wrong one.
func (l *line) call(ctx context.Context, request peer.Request) (reply peer.Reply, err error) {
	defer context.AfterFunc(ctx, l.hangUp)()
	// If the line is closed, reading tells why.
	if err = l.requests.Encode(request); err == nil || errors.Is(err, io.ErrClosedPipe) {
		err = l.replies.Decode(&reply)
	}
	switch {
	case err != nil && (ctx.Err() != nil || errors.Is(err, errHungUp)):
		return reply, cmp.Or(context.Cause(ctx), err)
	case err != nil:
		return reply, fmt.Errorf("%w: %w", errProtocol, err)
	case reply.Protocol != peer.Protocol:
		return reply, fmt.Errorf("%w: it speaks protocol %d, not %d", errProtocol, reply.Protocol, peer.Protocol)
	case reply.Error != "":
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// ask is a call that has a time limit, and that looks in the pod's status for why it has hung up.
func (b *bench) ask(ctx context.Context, e *end, request peer.Request, limit time.Duration) (peer.Reply, error) {
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it has not replied in %s", limit))
	defer cancel()
	reply, err := e.line.call(limited, request)
	if !errors.Is(err, errHungUp) {
		return reply, err
	}
	found := obstacle{cause: "its pod was deleted"}
	explained := wait.PollUntilContextTimeout(ctx, pollInterval, statusLag, true, func(ctx context.Context) (bool, error) {
		pod, err := b.podOf(ctx, e)
		if pod == nil {
			return true, err
		} else if seen := b.obstacleIn(pod); seen.final {
			e.pod, found = pod, seen
		}
		return found.final, nil
	}) == nil
	if explained {
		err = errors.New(found.cause)
	}
	return reply, err
}
