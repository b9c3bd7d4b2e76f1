package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const vppName = "sixlane-vpp"

// WithVPP is the chart value that runs the VPP on PATH. Any other value of VPP's implies it.
const WithVPP = "vpp.image=" + image.VPPName

// withoutTuns makes a lab the same on every machine, whether or not it has vhost-net, unless it is asked for tuns.
const withoutTuns = "vpp.podInterfaces=" + string(config.PodsAFPacket)

// ErrNoVPP means that there is none to make an image of.
var ErrNoVPP = errors.New("there is no vpp on PATH: install FD.io's packages vpp and vpp-plugin-core, from https://packagecloud.io/fdio/release")

func (l *Lab) checkVPP(values Values) error {
	if values.borrowsVPP() && l.LookPath("vpp") == "" {
		return ErrNoVPP
	}
	return nil
}

// publishVPP makes images of this machine's VPP, and of its testpmd if it has one. Only the nodes that run them pull them.
func (l *Lab) publishVPP() error {
	busybox := l.Toolbox.Program("busybox")
	vpp, err := image.VPP(busybox, l.LookPath("vpp"))
	if err != nil {
		return err
	}
	program := l.LookPath("dpdk-testpmd")
	if err := l.publish(vpp); err != nil || program == "" {
		return err
	}
	testpmd, err := image.Testpmd(busybox, program)
	if err != nil {
		return err
	}
	return l.publish(testpmd)
}

// VPPCtl returns the start of a command line for a node's VPP.
func (l *Lab) VPPCtl(node string) ([]string, error) {
	if _, err := l.node(node); err != nil {
		return nil, err
	}
	socket, err := l.machine(node).Proc("root", config.VPPDir, "cli.sock")
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(socket); err != nil {
		return nil, fmt.Errorf("%s runs no VPP: see `up --vpp`, and the chart's vpp.nodeSelector", node)
	}
	return []string{"vppctl", "-s", socket}, nil
}

// annotateNodes tells VPP of the underlay, as an operator would.
func (l *Lab) annotateNodes(ctx context.Context) error {
	client, err := l.Clientset()
	if err != nil {
		return err
	}
	return inParallel(l.Topology.VPPLinks, func(link topology.VPPLink) error {
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			v1alpha1.AnnotationVPPAddresses: commaSeparated(link.Addresses),
			v1alpha1.AnnotationVPPGateways:  commaSeparated(link.Gateways),
		}}})
		if err == nil {
			_, err = client.CoreV1().Nodes().Patch(ctx, link.A.Host, types.MergePatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}

// waitForVPP waits until each node that should run VPP, if any, does and has published it.
func (l *Lab) waitForVPP(ctx context.Context) error {
	var nodes []string
	err := l.waitInCluster(ctx, "VPP", func(ctx context.Context, client kubernetes.Interface) (err error) {
		nodes, err = vppRolledOut(ctx, client)
		return err
	})
	if err == nil {
		err = inParallel(nodes, func(node string) error { return waitForObject(ctx, l, "srnodes", node, publishesVPP) })
	}
	return l.explain(ctx, err)
}

func vppRolledOut(ctx context.Context, client kubernetes.Interface) (nodes []string, err error) {
	set, err := client.AppsV1().DaemonSets(Namespace).Get(ctx, vppName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	selected, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(set.Spec.Template.Spec.NodeSelector)})
	if err != nil {
		return nil, err
	}
	for _, node := range selected.Items {
		nodes = append(nodes, node.Name)
	}
	return nodes, rolledOut(set, len(nodes))
}

func publishesVPP(node *v1alpha1.SRNode) error {
	if !slices.ContainsFunc(node.Spec.DataPlanes, func(plane v1alpha1.DataPlane) bool {
		return plane.Name == v1alpha1.DataPlaneVPP && (plane.Address != "" || plane.IPv4Address != "")
	}) {
		return fmt.Errorf("it has not published VPP, and its status is %+v", node.Status)
	}
	return nil
}
