package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/toolbox"
)

// kubeProxyRules has what the real kube-proxy wrote for the measured Service. It is asked once for each node, since
// the rounds would otherwise spend most of their time starting it.
type kubeProxyRules map[proxiedNode][]byte

type proxiedNode struct {
	name    string
	backend netip.Addr
}

func (rules kubeProxyRules) load(ctx context.Context, n *node, backend netip.Addr) (err error) {
	key := proxiedNode{n.name, backend}
	if rules[key] == nil {
		if rules[key], err = recordKubeProxy(ctx, n, measuredService(backend)); err != nil {
			return annotate("running kube-proxy", err)
		}
	}
	return n.do(loadRules(string(rules[key])))
}

// recordKubeProxy runs it in a namespace of its own, which has the node's addresses.
func recordKubeProxy(ctx context.Context, n *node, s service) (rules []byte, err error) {
	scratch, err := newNamespace()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	err = scratch.do(bringUp("lo", n.ipv4(), n.ipv6()), func() error {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		api := &http.Server{Handler: fixedAPI(n, s)}
		defer api.Close()
		go api.Serve(listener) //nolint:errcheck // kube-proxy says so if it gets no answer

		proxy, err := kubeProxyCommand(n.name, listener.Addr())
		if err != nil {
			return err
		}
		rules, err = rulesWrittenBy(ctx, proxy, s)
		return err
	})
	return rules, err
}

// kubeProxyCommand has the lab's settings.
func kubeProxyCommand(node string, api net.Addr) (*exec.Cmd, error) {
	cache, err := toolbox.Find()
	if err != nil {
		return nil, err
	}
	ranges := config.Default().Pods.CIDRs
	proxy := exec.Command(cache.Program(string(lab.KubeProxy)),
		"--proxy-mode=nftables", "--master=http://"+api.String(), "--hostname-override="+node,
		fmt.Sprintf("--cluster-cidr=%s,%s", ranges[0], ranges[1]), "--oom-score-adj=0",
		"--conntrack-max-per-core=0", "--conntrack-min=0", // the size of the conntrack table is global
	)
	proxy.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return proxy, nil
}

func rulesWrittenBy(ctx context.Context, proxy *exec.Cmd, s service) (rules []byte, err error) {
	var log strings.Builder
	proxy.Stderr, proxy.WaitDelay = &log, time.Second
	if err := proxy.Start(); err != nil {
		return nil, fmt.Errorf("%w: run `make build`", err)
	}
	// Each family's table is written whole, in one transaction.
	err = await(ctx, "its rules", 3*patience, func() (written bool, err error) {
		rules, err = nft(nil, "list", "ruleset")
		return bytes.Contains(rules, []byte("dnat to "+s.slices[0].Endpoints[0].Address.String())) &&
			bytes.Contains(rules, []byte("table ip6 kube-proxy")), err
	})
	err = errors.Join(err, proxy.Process.Kill())
	_ = proxy.Wait() // it was killed
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &log)
	}
	return rules, nil
}

func nft(input []byte, arguments ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.Command("nft", arguments...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("nft %s: %w: %s", strings.Join(arguments, " "), err, bytes.TrimSpace(complaints.Bytes()))
	}
	return output, nil
}
