package delay

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Setting is a delay in a file, where one process can change it while another's Lines run.
type Setting struct{ file *os.File }

// OpenSetting opens the file. A new one holds no delay.
func OpenSetting(path string) (Setting, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	return Setting{file}, err
}

// Get reads the delay.
func (s Setting) Get() (time.Duration, error) {
	var value [8]byte
	if _, err := s.file.ReadAt(value[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return time.Duration(binary.NativeEndian.Uint64(value[:])), nil
}

// Set writes the delay.
func (s Setting) Set(delay time.Duration) error {
	_, err := s.file.WriteAt(binary.NativeEndian.AppendUint64(nil, uint64(delay)), 0)
	return err
}

// Lock waits until no other handle is locked. Close unlocks.
func (s Setting) Lock() error { return unix.Flock(int(s.file.Fd()), unix.LOCK_EX) }

// Close closes the file.
func (s Setting) Close() error { return s.file.Close() }
