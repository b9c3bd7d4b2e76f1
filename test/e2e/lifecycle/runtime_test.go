package lifecycle_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"testing"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/cni/pkg/version"

	"sixlane.dev/sixlane/test/e2e/harness"
)

// runtime calls the installed plugin on a node through libcni, as container runtimes do.
type runtime struct {
	version.PluginDecoder
	t       *testing.T
	node    string
	cni     *libcni.CNIConfig
	network *libcni.NetworkConfigList
}

func newRuntime(t *testing.T, node, cniVersion string) *runtime {
	r := &runtime{t: t, node: node}
	r.cni = libcni.NewCNIConfigWithCacheDir([]string{"/opt/cni/bin"}, t.TempDir(), r)
	var err error
	r.network, err = libcni.NetworkConfFromBytes(fmt.Appendf(nil, `{"cniVersion": %q, "name": "by-hand", "plugins": [{"type": "sixlane-cni"}]}`, cniVersion))
	harness.Must(t, err)
	return r
}

func (r *runtime) FindInPath(plugin string, paths []string) (string, error) {
	return path.Join(paths[0], plugin), nil
}

func (r *runtime) ExecPlugin(ctx context.Context, plugin string, input []byte, environment []string) ([]byte, error) {
	cmd := harness.Lab(r.t).NodeCommand(ctx, r.node, plugin)
	cmd.Stdin, cmd.Env = bytes.NewReader(input), append(environment, cmd.Env...)
	output, err := cmd.Output()
	if refusal := new(types.Error); err != nil && json.Unmarshal(output, refusal) == nil {
		return nil, refusal
	}
	return output, err
}

// sandbox makes a network namespace on the node. Every sandbox is of a pod with the same name.
func (r *runtime) sandbox(id string) *libcni.RuntimeConf {
	mustOnNode(r.t, r.node, `ip netns add "$1"`, id)
	r.t.Cleanup(func() { mustOnNode(r.t, r.node, `! test -e "/run/netns/$1" || ip netns delete "$1"`, id) })
	return &libcni.RuntimeConf{
		ContainerID: id, NetNS: "/run/netns/" + id, IfName: "eth0",
		Args: [][2]string{{"K8S_POD_NAMESPACE", "default"}, {"K8S_POD_NAME", "namesake"}, {"K8S_POD_UID", id}},
	}
}

func (r *runtime) add(sandbox *libcni.RuntimeConf) *current.Result {
	r.t.Helper()
	result, err := r.cni.AddNetworkList(r.t.Context(), r.network, sandbox)
	harness.Must(r.t, err)
	harness.Equal(r.t, "the result's version", result.Version(), r.network.CNIVersion)
	converted, err := current.GetResult(result)
	harness.Must(r.t, err)
	harness.Equal(r.t, "addresses", len(converted.IPs), 2)
	return converted
}

func (r *runtime) del(sandbox *libcni.RuntimeConf) {
	r.t.Helper()
	harness.Must(r.t, r.cni.DelNetworkList(r.t.Context(), r.network, sandbox))
}

func (r *runtime) check(sandbox *libcni.RuntimeConf) error {
	return r.cni.CheckNetworkList(r.t.Context(), r.network, sandbox)
}

func (r *runtime) status() error { return r.cni.GetStatusNetworkList(r.t.Context(), r.network) }

func codeOf(err error) uint {
	if refusal := new(types.Error); errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

// awaitPing waits until a pod reaches each of a result's addresses.
func awaitPing(t *testing.T, from harness.Pod, result *current.Result) {
	t.Helper()
	for _, ip := range result.IPs {
		harness.Eventually(t, "a ping to "+ip.Address.IP.String(), func() error {
			_, err := from.Try("ping", "-c1", "-W1", ip.Address.IP.String())
			return err
		})
	}
}
