package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
)

// daemons are programs that run in a rig's namespaces while it is built. The first to end ends the context.
type daemons struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running []chan struct{}
}

func newDaemons(ctx context.Context) *daemons {
	d := &daemons{}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	return d
}

func (d *daemons) start(in namespace, program string, arguments ...string) {
	var log bytes.Buffer
	cmd := exec.CommandContext(d.ctx, program, arguments...)
	// The signal comes when the starting thread ends, so that thread stays to wait.
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = &log, patience, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	ended := make(chan struct{})
	d.running = append(d.running, ended)
	go func() {
		defer close(ended)
		err := in.do(cmd.Run)
		d.cancel(errors.Join(fmt.Errorf("%s ended early", filepath.Base(program)), err, errors.New(log.String())))
	}()
}

// kill gives them no chance to undo their work.
func (d *daemons) kill() {
	d.cancel(nil)
	for _, ended := range d.running {
		<-ended
	}
}
