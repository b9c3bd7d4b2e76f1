package bench

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	dialInterval = 5 * time.Millisecond
	// dialPatience ends before TCP would repeat a SYN, so that one lost packet fails an attempt.
	dialPatience = 900 * time.Millisecond
)

// dialing starts a TCP connection every dialInterval, whatever has become of the earlier ones.
type dialing struct {
	stop     context.CancelFunc
	attempts sync.WaitGroup

	mu   sync.Mutex
	seen dialed
}

// dialed is what has come of the attempts so far.
type dialed struct {
	// firstSuccess is when one ended, and lastFailure when one began.
	firstSuccess, lastFailure time.Time
	source                    netip.Addr
	// cause is why the last one failed.
	cause error
}

// startDialing sends only by one interface, and fails its attempts while there is none.
func startDialing(ctx context.Context, from namespace, link string, to netip.AddrPort) *dialing {
	d := &dialing{}
	ctx, d.stop = context.WithCancel(ctx)
	dialer := net.Dialer{Timeout: dialPatience, Control: func(_, _ string, raw syscall.RawConn) (err error) {
		controlErr := raw.Control(func(fd uintptr) { err = unix.BindToDevice(int(fd), link) })
		return errors.Join(controlErr, err)
	}}
	attempt := func() {
		var source netip.Addr
		start := time.Now()
		err := from.do(func() error {
			connection, err := dialer.DialContext(ctx, "tcp4", to.String())
			if err != nil {
				return err
			}
			source = connection.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
			return errors.Join(connection.(*net.TCPConn).SetLinger(0), connection.Close()) // a reset leaves no TIME-WAIT behind
		})
		if ctx.Err() == nil {
			d.note(start, source, err)
		}
	}
	d.attempts.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(dialInterval) {
			d.attempts.Go(attempt)
		}
	})
	return d
}

func (d *dialing) note(start time.Time, source netip.Addr, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil && start.After(d.seen.lastFailure) {
		d.seen.lastFailure, d.seen.cause = start, err
	} else if err == nil && d.seen.firstSuccess.IsZero() {
		d.seen.firstSuccess, d.seen.source = time.Now(), source
	}
}

func (d *dialing) read() dialed {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.seen
}

func (d *dialing) await(ctx context.Context, what string, happened func(dialed) bool) (dialed, error) {
	if err := await(ctx, what, podPatience, func() (bool, error) { return happened(d.read()), nil }); err != nil {
		return dialed{}, errors.Join(err, d.read().cause)
	}
	return d.read(), nil
}

func (d *dialing) awaitSuccess(ctx context.Context) (dialed, error) {
	return d.await(ctx, "a connection", func(seen dialed) bool { return !seen.firstSuccess.IsZero() })
}

// awaitCalm returns once the attempts of a whole second after some moment have all succeeded.
func (d *dialing) awaitCalm(ctx context.Context, after time.Time) (dialed, error) {
	return d.await(ctx, "every connection to succeed", func(seen dialed) bool {
		return min(time.Since(after), time.Since(seen.lastFailure)) > time.Second+dialPatience
	})
}

func (d *dialing) Close() error {
	d.stop()
	d.attempts.Wait()
	return nil
}
