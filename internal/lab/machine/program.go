package machine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Program is a process that a machine keeps under a name.
type Program struct {
	Name       string
	Path       string
	Args       []string // starting with the program's own name
	Env        []string
	Log        string // the file that takes its output
	NewMachine bool   // whether it is the PID 1 of new namespaces
}

// Start runs the program in a session of its own, so that it outlives the caller and its terminal.
func (p Program) Start() (*os.Process, error) {
	if err := os.MkdirAll(filepath.Dir(p.Log), 0o755); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(p.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Cmd{
		Path: p.Path, Args: p.Args, Env: append([]string{}, p.Env...), Dir: "/", Stdout: log, Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if p.NewMachine {
		cmd.SysProcAttr.Cloneflags = namespaces
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.Name, err)
	}
	return cmd.Process, nil
}

// LastWords returns the end of the program's log, to explain its failure.
func (p Program) LastWords() string {
	const most = 8
	log, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}
