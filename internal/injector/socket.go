package injector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// claim makes a path this process's own until the result is closed. The lock is on a file beside it, which stays:
// the path itself is replaced from time to time.
func claim(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDONLY|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another injector is using %s", path), lock.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", lock.Name(), err), lock.Close())
	}
	return lock, nil
}

// listen makes a socket that only its owner can open, in a folder that others may share.
func listen(ctx context.Context, path string) (net.Listener, error) {
	if err := removeDeadSocket(path); err != nil {
		return nil, err
	}
	// Linux gives the file the mode of the unbound socket, so there is no moment at which it is open to others.
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var err error
		return errors.Join(socket.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), 0o600) }), err)
	}}
	return config.Listen(ctx, "unix", path)
}

func removeDeadSocket(path string) error {
	file, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if file.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists, and is not a socket", path)
	}
	connection, err := net.Dial("unix", path)
	if err == nil {
		return errors.Join(fmt.Errorf("another program listens on %s", path), connection.Close())
	} else if !errors.Is(err, unix.ECONNREFUSED) {
		return err
	}
	return os.Remove(path)
}

// socketPath refuses what the kernel would call an invalid argument. It is absolute, since a name that starts with @
// would be an abstract socket, which anyone can open.
func socketPath(path string) (string, error) {
	const most = len(unix.RawSockaddrUnix{}.Path) - 1
	path, err := filepath.Abs(path)
	if err == nil && len(path) > most {
		err = fmt.Errorf("%s is too long for a socket, whose path has at most %d bytes", path, most)
	}
	return path, err
}
