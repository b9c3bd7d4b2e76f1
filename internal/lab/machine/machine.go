package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/rpc"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// ErrOff means that nothing answers at a machine's socket.
var ErrOff = errors.New("not running")

// Machine is a handle on a machine, for any process that can see its socket.
type Machine struct {
	Name   string
	Socket string
}

// Start runs a program on the machine.
func (m Machine) Start(program Program) error {
	return call(m, "Start", program, &nothing{})
}

// Stop kills a program, as a crash would, and waits until it is gone. One that is not running is no error.
func (m Machine) Stop(name string) error {
	return call(m, "Stop", name, &nothing{})
}

// Crashed lists the programs that ended without being stopped.
func (m Machine) Crashed() ([]Program, error) {
	var programs []Program
	err := call(m, "Crashed", nothing{}, &programs)
	return programs, err
}

// PID returns the machine's PID 1 as the caller numbers it. It comes from the socket, so it is never stale.
func (m Machine) PID() (int, error) {
	connection, err := m.dial()
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	socket, err := connection.File()
	if err != nil {
		return 0, err
	}
	defer socket.Close()
	peer, err := unix.GetsockoptUcred(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, fmt.Errorf("asking who serves %s: %w", m.Socket, err)
	}
	return int(peer.Pid), nil
}

// Proc returns a path in the /proc folder of the machine's PID 1, such as "ns/net" or "root/etc".
func (m Machine) Proc(elements ...string) (string, error) {
	pid, err := m.PID()
	return filepath.Join("/proc", strconv.Itoa(pid), filepath.Join(elements...)), err
}

// Kill ends the machine and waits until all its processes are gone. One that is off is no error.
func (m Machine) Kill() error {
	pid, err := m.PID()
	if err == nil {
		err = killAndWait(pid)
	}
	if err != nil && !errors.Is(err, ErrOff) && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("killing %s: %w", m.Name, err)
	}
	return nil
}

func killAndWait(pid int) error {
	const patienceMilliseconds = 30_000
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return err
	}
	defer unix.Close(process)
	if err := unix.PidfdSendSignal(process, unix.SIGKILL, nil, 0); err != nil {
		return err
	}
	for {
		ended, err := unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, patienceMilliseconds)
		if ended == 0 && err == nil {
			return fmt.Errorf("process %d will not die", pid)
		}
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (m Machine) dial() (*net.UnixConn, error) {
	connection, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: m.Socket})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, fmt.Errorf("%s is %w", m.Name, ErrOff)
	}
	return connection, err
}

func call[Request, Reply any](m Machine, method string, request Request, reply *Reply) error {
	connection, err := m.dial()
	if err != nil {
		return err
	}
	client := rpc.NewClient(connection)
	defer client.Close()
	if err := client.Call("Machine."+method, request, reply); err != nil {
		return fmt.Errorf("%s: %w", m.Name, err)
	}
	return nil
}
