package demo

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
)

// echo is one connection to an echo server, which a command holds open.
type echo struct {
	cmd      *exec.Cmd
	sent     io.WriteCloser
	returned *bufio.Reader
	// lines counts those that have come back.
	lines int
}

func openEcho(cmd *exec.Cmd) (*echo, error) {
	sent, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	returned, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &echo{cmd: cmd, sent: sent, returned: bufio.NewReader(returned)}, cmd.Start()
}

// exchange sends a line, and waits until it is back or the command's context ends.
func (e *echo) exchange() error {
	line := fmt.Sprintln("line", e.lines+1)
	if _, err := io.WriteString(e.sent, line); err != nil {
		return fmt.Errorf("the connection has broken after %d lines: %w", e.lines, err)
	}
	if back, err := e.returned.ReadString('\n'); err != nil {
		return fmt.Errorf("the connection has broken after %d lines: %w", e.lines, err)
	} else if back != line {
		return fmt.Errorf("%q has come back as %q", line, back)
	}
	e.lines++
	return nil
}

// close has nothing to report: each line has been checked already.
func (e *echo) close() {
	_ = e.sent.Close()
	_ = e.cmd.Wait()
}
