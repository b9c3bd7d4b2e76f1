package bench

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/trace"
)

// checkTables makes sure that the nodes hold as much as the variant claims.
func (r *rig) checkTables() error {
	s := r.variant.serving
	for _, n := range r.nodes {
		if n.plane == nil {
			continue
		}
		for name, least := range map[string]int{"services": s.otherFrontends(), "backends": s.otherBackends(), "rules": s.otherPeers()} {
			if err := n.checkHolds(name, least); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *node) checkHolds(table string, least int) error {
	stats, err := n.plane.Stats()
	if err == nil && !slices.ContainsFunc(stats.Tables, func(t dataplane.Table) bool { return t.Name == table && t.Used > least }) {
		return fmt.Errorf("%s should hold more than %d %s, and has %v", n.name, least, table, stats.Tables)
	}
	return err
}

// checkDenials makes sure that each end judges what goes through the Service.
func (r *rig) checkDenials() error {
	return errors.Join(
		r.checkDenied(egressDeniedPort, r.nodes[0], trace.ReasonEgressDenied),
		r.checkDenied(ingressDeniedPort, r.nodes[1], trace.ReasonIngressDenied),
	)
}

func (r *rig) checkDenied(offset int, judge *node, reason string) error {
	const longerThanTheJourney = 10 * time.Millisecond
	servers, err := openBackends(r.server(), unix.SOCK_DGRAM, offset)
	if err != nil {
		return err
	}
	defer servers.Close()
	client, err := r.client().open(unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := unix.Sendto(int(client), []byte(reason), 0, socketAddress(frontendOf(offset))); err != nil {
		return err
	}
	if _, err := servers.chosen(longerThanTheJourney); err == nil {
		return fmt.Errorf("a datagram arrived that %s should drop as %s", judge.name, reason)
	} else if !errors.Is(err, errNothingArrived) {
		return err
	}
	drops, err := judge.drops()
	if err == nil && drops[reason] != 1 {
		err = fmt.Errorf("%s should drop one datagram as %s, and dropped %v", judge.name, reason, drops)
	}
	return err
}
