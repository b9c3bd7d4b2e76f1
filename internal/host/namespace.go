package host

import (
	"fmt"
	"os"
	"runtime"

	"github.com/vishvananda/netns"
)

// InNamespace runs a function in another network namespace. The function must not start goroutines that need it.
func InNamespace(namespace *os.File, run func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := netns.Get()
		if err != nil {
			done <- err
			return
		}
		defer home.Close()

		if err = netns.Set(netns.NsHandle(namespace.Fd())); err != nil {
			err = fmt.Errorf("entering the network namespace: %w", err)
		} else {
			err = run()
		}
		// A thread that cannot go home stays locked, and ends with this goroutine.
		if netns.Set(home) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}
