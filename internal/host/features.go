package host

import (
	"os"
	"regexp"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/ethtool.h, but for maxFeatures, which is far more than any kernel has.
const (
	featureStrings = 4
	blockBits      = 32
	maxFeatures    = 512
)

// setFeatures makes its own requests. The ethtool library's do nothing, and report success, if the goroutine's stack moves.
func setFeatures(link string, features *regexp.Regexp, on bool) error {
	list := struct {
		command, set, count uint32
		names               [maxFeatures][32]byte
	}{command: unix.ETHTOOL_GSTRINGS, set: featureStrings}
	if err := askEthtool(link, &list); err != nil {
		return err
	}
	change := struct {
		command, count uint32
		blocks         [maxFeatures / blockBits]struct{ valid, requested uint32 }
	}{command: unix.ETHTOOL_SFEATURES, count: (list.count + blockBits - 1) / blockBits}
	for i, name := range list.names[:list.count] {
		if features.MatchString(unix.ByteSliceToString(name[:])) {
			block := &change.blocks[i/blockBits]
			if block.valid |= 1 << (i % blockBits); on {
				block.requested = block.valid
			}
		}
	}
	return askEthtool(link, &change)
}

func askEthtool[Request any](link string, request *Request) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	ifreq := struct {
		name    [unix.IFNAMSIZ]byte
		request *Request
		_       [24]byte
	}{request: request}
	copy(ifreq.name[:unix.IFNAMSIZ-1], link)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&ifreq))); errno != 0 {
		return errno
	}
	return nil
}
