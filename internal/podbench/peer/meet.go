package peer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// attempt is how long one try at meeting waits for an answer.
	attempt = time.Second
	// pause is between tries that fail at once, as they do until the server listens.
	pause = 20 * time.Millisecond

	tokenSize = 8
)

// meet tries until the server has answered. Each try has a new socket, because connection tracking would keep
// sending an old one's packets to where they went before the Service had an endpoint.
func (t Trial) meet(ctx context.Context, kind int, greet func(s socket, mtu int) error) (_ socket, mtu int, err error) {
	try := func() (s socket, err error) {
		if mtu, err = t.mtu(ctx); err != nil {
			return 0, err
		}
		if s, err = openSocket(t.Target.Addr(), kind); err != nil {
			return 0, err
		}
		return s.unless(greet(s, mtu))
	}
	for deadline := time.Now().Add(t.Patience); ; {
		s, err := try()
		if err == nil {
			return s, mtu, nil
		} else if time.Now().After(deadline) || sleep(ctx, pause) != nil {
			return 0, 0, fmt.Errorf("cannot reach %s in %s: %w", t.Target, t.Patience, err)
		}
	}
}

// mtu asks the route and not the interface, since some plugins lower only the route's.
func (t Trial) mtu(ctx context.Context) (int, error) {
	s, err := openSocket(t.Target.Addr(), unix.SOCK_DGRAM)
	if err != nil {
		return 0, err
	}
	defer s.close()
	if err := s.connect(ctx, attempt, t.Target); err != nil {
		return 0, err
	}
	mtu, err := unix.GetsockoptInt(int(s), t.family().level, t.family().mtuOption)
	if t.MaxMTU > 0 {
		mtu = min(mtu, t.MaxMTU)
	}
	return min(mtu, maxPacket), err
}

// family holds what differs between IPv4 and IPv6.
type family struct{ headerSize, level, mtuOption, discoverOption, neverFragment int }

func (t Trial) family() family {
	if t.Target.Addr().Is4() {
		return family{20, unix.IPPROTO_IP, unix.IP_MTU, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_DO}
	}
	return family{40, unix.IPPROTO_IPV6, unix.IPV6_MTU, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_DO}
}

var errNoClient = errors.New("nothing came from the client")

// serverDeadline is later than the client's, whose error says more.
func (t Trial) serverDeadline() time.Time { return time.Now().Add(t.Patience + 3*attempt) }
