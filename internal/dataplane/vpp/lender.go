package vpp

import (
	"errors"
	"fmt"
	"os"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
)

// lender gets the node's interfaces ready for VPP.
type lender struct {
	host *host.Lender
	// loans has those that are, by name.
	loans map[string]host.Loan
}

func newLender() *lender { return &lender{host: host.NewLender()} }

func (l *lender) lend(state dataplane.State, driver config.Driver, recheck bool) error {
	before, problems := l.loans, []error{l.host.Fence(recheck)}
	l.loans = map[string]host.Loan{}
	take := func(name string, lend func() (host.Loan, error)) error {
		loan, known := before[name]
		if !known || recheck {
			var err error
			if loan, err = lend(); err != nil {
				return err
			}
		}
		l.loans[name] = loan
		return nil
	}
	takePod := func(link dataplane.Interface, end dataplane.PodEnd) {
		if before[link.Name].Index != link.Index {
			delete(before, link.Name)
		}
		err := take(link.Name, func() (host.Loan, error) {
			loan, err := l.host.Lend(link.Name)
			if _, known := before[link.Name]; err == nil && end.Tun {
				// Each time, since VPP's side would keep the namespace of a sandbox that is gone, and so its veth.
				err = inPod(end, func() error { return host.FindTun(end.Name) })
			} else if err == nil && !known {
				err = preparePod(end)
			}
			return loan, err
		})
		if err != nil && host.HasLink(link.Index) { // or else the pod has just gone
			problems = append(problems, dataplane.InterfaceError{Link: link.Name, Err: err})
		}
	}

	for _, uplink := range state.Node.Uplinks {
		if driver != config.DriverDPDK {
			problems = append(problems, take(uplink.Name, func() (host.Loan, error) { return l.lendUplink(uplink.Name, state.Node.Own.MTU) }))
		}
	}
	if state.Stack.Lent {
		problems = append(problems, take(host.DoorPeer, l.host.LendDoor))
	}
	for _, pod := range state.Attachments {
		if takePod(pod.Link, pod.End); pod.AfterShaper.Index != 0 {
			takePod(pod.AfterShaper, pod.End)
		}
	}
	for _, proxy := range state.Chains.Proxies {
		if proxy.Link.Index != 0 {
			takePod(proxy.Link, proxy.End)
		}
	}
	return errors.Join(problems...)
}

func (l *lender) lendUplink(name string, mtu int) (host.Loan, error) {
	loan, err := l.host.LendUplink(name)
	if err == nil && loan.MTU < mtu {
		err = fmt.Errorf("%s has an MTU of %d, and the chart's vpp.mtu is %d", name, loan.MTU, mtu)
	}
	return loan, err
}

// preparePod turns offloads off. VPP's SRv6 would break a GSO packet, and af_packet finishes no checksum.
func preparePod(end dataplane.PodEnd) error {
	return inPod(end, func() error { return host.TurnOffloadsOff(end.Name) })
}

func inPod(end dataplane.PodEnd, run func() error) error {
	netns, err := os.Open(end.Netns)
	if err != nil {
		return fmt.Errorf("%w; see the chart's cni.netnsDir", err)
	}
	defer netns.Close()
	return host.InNamespace(netns, run)
}
