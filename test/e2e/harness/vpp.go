package harness

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/memif"
)

// MainWithVPP is Main for tests that skip where there is no VPP, even in CI: no make target can install one.
func MainWithVPP(m *testing.M, options lab.Options) {
	shared.needsVPP = true
	Main(m, options)
}

func requireVPP(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("vpp"); err != nil {
		t.Skip(lab.ErrNoVPP)
	}
}

// InstallWithVPP installs or upgrades the chart, with the default network on the VPP of some nodes.
func InstallWithVPP(t testing.TB, nodes []string, values ...string) {
	t.Helper()
	for _, name := range nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		Update(t, node, func() { node.Labels["vpp"] = "true" })
	}
	Must(t, Lab(t).Install(t.Context(), slices.Concat(values, []string{"dataplane=vpp", "vpp.nodeSelector.vpp=true"})...))
}

// VPPOf waits until a node's VPP is ready.
func VPPOf(t testing.TB, node string) Daemon {
	t.Helper()
	return Daemon{component: "vpp", node: node}.Successor(t)
}

// VPPAddress returns that of a node's VPP.
func VPPAddress(t testing.TB, node string, family Family) netip.Addr {
	t.Helper()
	var addresses []netip.Addr
	for _, prefix := range Lab(t).Topology.VPPLinkOf(node).Addresses {
		addresses = append(addresses, prefix.Addr())
	}
	return family.Pick(addresses)
}

// recovery is how soon traffic must be back once a new VPP has started.
const recovery = 5 * time.Second

// ExpectRecovery kills a node's VPP, and holds a check of the traffic to passing again soon after the next has started.
func ExpectRecovery(t testing.TB, node string, check func() error) {
	t.Helper()
	Eventually(t, "the traffic", check)
	vpp, killed := VPPOf(t, node), time.Now()
	vpp.Kill(t, "KILL")
	Eventually(t, "the traffic to return", check)
	back := time.Now()
	started := vpp.Successor(t).started(t)
	t.Logf("VPP restarted %v after it was killed, and traffic was back %v after that",
		started.Sub(killed).Round(time.Millisecond), back.Sub(started).Round(time.Millisecond))
	if took := back.Sub(started); took < 0 || took > recovery {
		t.Errorf("that is not from 0 to %v", recovery)
	}
}

// started asks the runtime, since the pod's status has only whole seconds.
func (d Daemon) started(t testing.TB) time.Time {
	t.Helper()
	root, err := rootOf(Lab(t), d.node)
	Must(t, err)
	pidFile, err := os.Stat(filepath.Join(root, "run/containerd/io.containerd.runtime.v2.task/k8s.io", d.container, "init.pid"))
	Must(t, err)
	return pidFile.ModTime()
}

// ExpectNoRestart fails the test if a pod has been replaced, or one of its containers has.
func ExpectNoRestart(t testing.TB, pods ...Pod) {
	t.Helper()
	for _, pod := range pods {
		now := pod.Object.DeepCopy()
		Must(t, Refresh(t, now))
		Equal(t, "the container of "+pod.Name, now.Status.ContainerStatuses[0].ContainerID, pod.Object.Status.ContainerStatuses[0].ContainerID)
	}
}

// Memif plays the client of one of the pod's memifs until the test ends, and returns the stack behind that.
func (p Pod) Memif(t testing.TB, options memif.Options) Place {
	t.Helper()
	addresses := p.On(t, options.Interface).Addresses
	peer, err := p.lab.StartMemif(p.Name, options)
	Must(t, err)
	t.Cleanup(func() { Must(t, peer.Close()) })
	Eventually(t, options.Interface+" of "+p.Name, peer.Problem)
	return Place{peer.Namespace(), addresses, p.lab}
}

// NewMemifPod is NewPod with a memif1 on a Network, whose settings are some fields in YAML.
func NewMemifPod(name, node, network, settings string) *corev1.Pod {
	return Annotated(NewPod(name, node), v1alpha1.AnnotationNetworks, network+"@memif1", v1alpha1.AnnotationMemif, "memif1: {"+settings+"}")
}
