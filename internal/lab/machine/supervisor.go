package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

// Supervise serves a machine's requests and reaps its orphans. It returns only on failure.
func Supervise(socket string) error {
	s := &supervisor{running: map[string]*child{}, crashed: map[string]Program{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			s.reap()
		}
	}()

	if err := rpc.RegisterName("Machine", s); err != nil {
		return err
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	for {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		go rpc.ServeConn(connection)
	}
}

// supervisor restarts nothing: a test that stops a program wants it to stay down, and a crash should be seen.
type supervisor struct {
	mu      sync.Mutex
	running map[string]*child
	crashed map[string]Program
}

type child struct {
	Program
	pid     int
	stopped bool
	gone    chan struct{}
}

type nothing = struct{}

func (s *supervisor) Start(program Program, _ *nothing) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[program.Name] != nil {
		return fmt.Errorf("%s is already running", program.Name)
	}
	process, err := program.Start()
	if err != nil {
		return err
	}
	delete(s.crashed, program.Name)
	s.running[program.Name] = &child{Program: program, pid: process.Pid, gone: make(chan struct{})}
	return process.Release()
}

func (s *supervisor) Stop(name string, _ *nothing) error {
	s.mu.Lock()
	child := s.running[name]
	if child == nil {
		s.mu.Unlock()
		return nil
	}
	child.stopped = true
	err := unix.Kill(child.pid, unix.SIGKILL)
	s.mu.Unlock()
	if err == nil {
		<-child.gone
	}
	return err
}

func (s *supervisor) Crashed(_ nothing, programs *[]Program) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, program := range s.crashed {
		*programs = append(*programs, program)
	}
	return nil
}

func (s *supervisor) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if pid == 0 || err != nil {
			return // No child has ended, or none is left.
		}
		s.forget(pid)
	}
}

func (s *supervisor) forget(pid int) {
	for name, child := range s.running {
		if child.pid != pid {
			continue
		}
		if !child.stopped {
			s.crashed[name] = child.Program
		}
		delete(s.running, name)
		close(child.gone)
	}
}
