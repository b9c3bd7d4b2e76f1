package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// Serve answers requests until its input ends, which cuts a Trial short too. It gives up after waiting for one for
// as long as patience, since an input may stay open when the machine at its far end is gone.
func Serve(ctx context.Context, in io.Reader, out io.Writer, patience time.Duration) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	requests := make(chan Request)
	go func() { stop(readRequests(ctx, in, requests)) }()
	for {
		select {
		case request := <-requests:
			if err := json.NewEncoder(out).Encode(answer(ctx, request)); err != nil {
				return err
			}
		case <-time.After(patience):
			return fmt.Errorf("no request came for %s", patience)
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, io.EOF) {
				return cause
			}
			return nil
		}
	}
}

func readRequests(ctx context.Context, in io.Reader, requests chan<- Request) error {
	for decoder := json.NewDecoder(in); ; {
		var request Request
		if err := decoder.Decode(&request); err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		select {
		case requests <- request:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func answer(ctx context.Context, request Request) Reply {
	reply := Reply{Protocol: Protocol}
	var err error
	if request.Trial == nil {
		reply.Machine, err = describeMachine()
	} else {
		reply.Reading, err = request.Trial.run(ctx)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

func (t Trial) run(ctx context.Context) (Reading, error) {
	switch {
	case t.Traffic == Silence:
		return t.watch(ctx).wait()
	case t.Traffic == Stream && t.Serve:
		return t.receiveStream(ctx)
	case t.Traffic == Stream:
		return t.sendStream(ctx)
	case t.Traffic == Datagrams && t.Serve:
		return t.receiveDatagrams(ctx)
	case t.Traffic == Datagrams:
		return t.sendDatagrams(ctx)
	case t.Traffic == Exchanges && t.Serve:
		return t.answerExchanges(ctx)
	case t.Traffic == Exchanges:
		return t.timeExchanges(ctx)
	}
	return Reading{}, fmt.Errorf("unknown traffic %q", t.Traffic)
}
