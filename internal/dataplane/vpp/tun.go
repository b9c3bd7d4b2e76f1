package vpp

import (
	"errors"
	"fmt"
	"log/slog"

	"go.fd.io/govpp/api"
	"go.fd.io/govpp/binapi/tapv2"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
)

// tunRequests are checked only when a pod has a tun, so that a VPP with no tap plugin can serve all the others.
var tunRequests = []api.Message{&tapv2.TapCreateV3{}, &tapv2.TapDeleteV2{}, &tapv2.SwInterfaceTapV2Dump{}}

// longestNetns is as much of a path as tap_create_v3 has room for.
const longestNetns = 63

// tun is VPP's side of one that a pod has. Its index is the veth's, so that a tun which is made anew is attached anew.
//
// VPP ends a tun's persistence when it lets go of it, and when it fails to attach. Unless we held it meanwhile, the pod
// would lose the interface, with its addresses and routes.
type tun struct {
	netns, name string
	index       int
}

// create asks for no offloads, since VPP's SRv6 would break a GSO packet.
func (d tun) create(m *mirror) (index, error) {
	if len(d.netns) > longestNetns {
		return 0, fmt.Errorf("VPP cannot reach a tun in %s, a path of over %d bytes: see the chart's vpp.podInterfaces", d.netns, longestNetns)
	}
	if err := m.agree(tunRequests); err != nil {
		return 0, err
	}
	hold, err := d.hold()
	if err != nil {
		return 0, err
	}
	var reply tapv2.TapCreateV3Reply
	if err = m.call(&tapv2.TapCreateV3{
		ID: none, TapFlags: tapv2.TAP_API_FLAG_TUN | tapv2.TAP_API_FLAG_ATTACH | tapv2.TAP_API_FLAG_PERSIST,
		HostNamespaceSet: true, HostNamespace: d.netns, HostIfNameSet: true, HostIfName: d.name,
	}, &reply); err != nil {
		err = fmt.Errorf("%w; VPP must be able to open /dev/vhost-net and /dev/net/tun: see its log, and the chart's vpp.podInterfaces", err)
	}
	return reply.SwIfIndex, errors.Join(err, hold.Release())
}

func (d tun) hold() (hold host.TunHold, err error) {
	err = inPod(dataplane.PodEnd{Netns: d.netns}, func() (err error) {
		hold, err = host.HoldTun(d.name)
		return err
	})
	return hold, err
}

func (m *mirror) deleteTun(i index) error {
	if err := m.agree(tunRequests); err != nil {
		return err
	}
	var attached tun
	if err := dump(m.session, &tapv2.SwInterfaceTapV2Dump{SwIfIndex: i}, func(d *tapv2.SwInterfaceTapV2Details) {
		attached = tun{netns: d.HostNamespace, name: d.HostIfName}
	}); err != nil {
		return err
	}
	request := &tapv2.TapDeleteV2{SwIfIndex: i}
	hold, err := attached.hold()
	if err != nil { // as a rule the pod has gone, and its namespace cannot end until VPP lets go
		slog.Debug("VPP lets go of a tun that is out of reach", "netns", attached.netns, "error", err)
		return m.do(request)
	}
	return errors.Join(m.do(request), hold.Release())
}
