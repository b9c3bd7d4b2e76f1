package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/containernetworking/cni/pkg/invoke"
	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/vishvananda/netlink"
	"go4.org/netipx"

	"sixlane.dev/sixlane/internal/lab/toolbox"
)

const flanneld = "flanneld"

func findFlanneld() error {
	if _, err := exec.LookPath(flanneld); err != nil {
		return errors.New("there is no flanneld on PATH")
	}
	return nil
}

// installFlanneld has the real Flannel program the nodes. It is gone before any traffic is timed, as is its etcd: the
// data path is all the kernel's, and they would only take CPU from it.
func installFlanneld(backend string) func(*rig) error {
	return func(r *rig) error {
		cache, err := toolbox.Find()
		if err != nil {
			return err
		}
		state, err := newFileSystem("tmpfs")
		if err != nil {
			return err
		}
		defer state.Close()
		f := flannelCluster{rig: r, daemons: newDaemons(context.Background()), cache: cache, state: pathOf(state)}
		defer f.kill()
		if err := f.startEtcd(backend); err != nil {
			return err
		}
		for _, n := range r.nodes {
			if err := f.startFlanneld(n); err != nil {
				return err
			}
		}
		for _, n := range r.nodes {
			if err := await(f.ctx, "flanneld on "+n.name, 3*patience, func() (bool, error) { return f.isReady(n) }); err != nil {
				return err
			}
			if err := n.do(func() error { return f.addPod(n) }, sysctl("bridge/bridge-nf-call-iptables", "1")); err != nil {
				return err
			}
		}
		return nil
	}
}

type flannelCluster struct {
	rig *rig
	*daemons
	cache toolbox.Toolbox
	state string
}

func (f flannelCluster) etcdURL() string {
	return "http://" + netip.AddrPortFrom(f.rig.nodes[0].ipv4().Addr(), 2379).String()
}

func (f flannelCluster) startEtcd(backend string) error {
	home := f.rig.nodes[0]
	f.start(home.namespace, f.cache.Program("etcd"), "--data-dir", filepath.Join(f.state, "etcd"),
		"--listen-client-urls", f.etcdURL(), "--advertise-client-urls", f.etcdURL(),
		"--heartbeat-interval=10", "--election-timeout=100", // it has only itself to elect
	)
	put, err := json.Marshal(map[string][]byte{
		"key":   []byte("/coreos.com/network/config"),
		"value": fmt.Appendf(nil, `{"Network": %q, "Backend": {"Type": %q}}`, podRange, backend),
	})
	if err != nil {
		return err
	}
	dial := func(_ context.Context, network, address string) (c net.Conn, err error) {
		err = home.do(func() (err error) { c, err = net.Dial(network, address); return err })
		return c, err
	}
	client := http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	return await(f.ctx, "etcd", 3*patience, func() (bool, error) {
		reply, err := client.Post(f.etcdURL()+"/v3/kv/put", "application/json", bytes.NewReader(put))
		if err != nil {
			return false, nil //nolint:nilerr // it is not listening yet
		}
		return reply.StatusCode == http.StatusOK, reply.Body.Close()
	})
}

// startFlanneld has the flags of Flannel's own manifest, but for the store. The subnet file asks for the node's block.
func (f flannelCluster) startFlanneld(n *node) error {
	subnetFile := filepath.Join(f.state, n.name+".env")
	if err := os.WriteFile(subnetFile, fmt.Appendf(nil, "FLANNEL_SUBNET=%s\n", n.podGateway()), 0o600); err != nil {
		return err
	}
	f.start(n.namespace, flanneld, "--ip-masq", "--etcd-endpoints="+f.etcdURL(), "--iface="+uplink, "--subnet-file="+subnetFile)
	return nil
}

// isReady looks for the route to the other node, which comes after its neighbours, and for both tables' rules.
func (f flannelCluster) isReady(n *node) (ready bool, err error) {
	err = n.do(func() error {
		toPeer := &netlink.Route{Dst: netipx.PrefixIPNet(f.rig.peerOf(n).blockIPv4())}
		routes, err := netlink.RouteListFiltered(netlink.FAMILY_V4, toPeer, netlink.RT_FILTER_DST)
		if len(routes) == 0 {
			return err
		}
		rules, err := exec.Command("iptables-save").Output()
		ready = bytes.Contains(rules, []byte("-A FLANNEL-POSTRTG")) && bytes.Contains(rules, []byte("-A FLANNEL-FWD"))
		return annotate("iptables-save", err)
	})
	return ready, err
}

// flannelDelegate is what Flannel's CNI plugin hands to the bridge plugin, with the rig's MTU.
const flannelDelegate = `{"cniVersion": "0.3.1", "name": "cbr0", "type": "bridge", "mtu": %d,
	"isGateway": true, "isDefaultGateway": true, "hairpinMode": true, "ipMasq": false,
	"ipam": {"type": "host-local", "ranges": [[{"subnet": %q}]], "routes": [{"dst": %q}], "dataDir": %q}}`

func (f flannelCluster) addPod(n *node) error {
	plugins := f.cache.CNIPlugins()
	result, err := invoke.ExecPluginWithResult(f.ctx, filepath.Join(plugins, "bridge"),
		fmt.Appendf(nil, flannelDelegate, f.rig.podMTU, n.blockIPv4(), podRange, filepath.Join(f.state, n.name)),
		&invoke.Args{Command: "ADD", ContainerID: n.name, NetNS: pathOf(n.pod.File), IfName: uplink, Path: plugins}, nil)
	if err != nil {
		return annotate("the bridge plugin", err)
	}
	attached, err := current.GetResult(result)
	if err != nil {
		return err
	}
	n.pod.address, err = ipv4Of(attached)
	return err
}
