package bench

import (
	"errors"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/host"
)

const (
	// longestIP is the most that an IP header can state, and so the most that a GSO packet holds without BIG TCP.
	longestIP = 1<<16 - 1
	// bigGSO holds a whole write.
	bigGSO = 192 << 10
)

// withBigTCP is a variant's twin, whose every link takes GSO packets of bigGSO bytes.
func withBigTCP(twin variant, name string, baselines ...string) variant {
	install := twin.install
	twin.install = func(r *rig) error {
		if err := install(r); err != nil {
			return err
		}
		err := r.router().do(allowBigGSO)
		for _, n := range r.nodes {
			err = errors.Join(err, n.do(allowBigGSO), n.pod.do(allowBigGSO))
		}
		return annotate("turning on BIG TCP", err)
	}
	baselines = append(baselines, twin.name)
	twin.name, twin.baselines, twin.bigTCP = name, baselines, true
	return twin
}

func allowBigGSO() error {
	links, err := host.Links()
	for _, link := range links {
		// A tunnel's outer header is IPv6's, whatever the pods speak.
		err = errors.Join(err, netlink.LinkSetGSOIPv4MaxSize(link, bigGSO), netlink.LinkSetGSOMaxSize(link, bigGSO))
	}
	return err
}
