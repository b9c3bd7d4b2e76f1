package lab

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/vishvananda/netns"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// NetworkNamespace returns the path of a place's network namespace. A place is HOST, pod/NAME, pod/NAMESPACE/NAME
// or such a path; the empty one is master.
func (l *Lab) NetworkNamespace(place string) (string, error) {
	if filepath.IsAbs(place) {
		return place, nil
	}
	if pod, isPod := strings.CutPrefix(place, "pod/"); isPod {
		namespace, name, qualified := strings.Cut(pod, "/")
		if !qualified {
			namespace, name = "default", pod
		}
		return l.podNetwork(namespace, name)
	}
	host, err := l.Topology.Host(cmp.Or(place, topology.Master))
	if err != nil {
		return "", err
	}
	return l.machine(host.Name).Proc("ns", "net")
}

// Do calls f in a place's network namespace. The sockets that f opens and the processes that it starts stay there;
// the goroutines that it starts do not.
func (l *Lab) Do(place string, f func() error) error {
	path, err := l.NetworkNamespace(place)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := netns.Get()
	if err != nil {
		return err
	}
	defer home.Close()
	if err := enterNetwork(path); err != nil {
		return fmt.Errorf("entering the network of %s: %w", place, err)
	}
	defer func() {
		if err := netns.Set(home); err != nil {
			panic(fmt.Errorf("a thread is stranded in the network of %s: %w", place, err))
		}
	}()
	return f()
}

// Dial connects from a place. The address must be numeric, since a name is looked up on other goroutines.
func (l *Lab) Dial(ctx context.Context, place, network, address string) (connection net.Conn, err error) {
	err = l.Do(place, func() error {
		connection, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return connection, err
}

// inHost is Do, with the host's name on the error.
func (l *Lab) inHost(host string, f func() error) error {
	if err := l.Do(host, f); err != nil {
		return fmt.Errorf("on %s: %w", host, err)
	}
	return nil
}

func (l *Lab) waitForListener(ctx context.Context, host, network, address string) error {
	return waitFor(ctx, "a server on "+host, kernelPoll, func(ctx context.Context) error {
		connection, err := l.Dial(ctx, host, network, address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// enterNetwork moves the calling thread.
func enterNetwork(path string) error {
	namespace, err := netns.GetFromPath(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return netns.Set(namespace)
}
