package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"sixlane.dev/sixlane/internal/lab/topology"
)

const (
	agentName      = "sixlane-agent"
	controllerName = "sixlane-controller"
)

var runningDNS = metav1.ListOptions{LabelSelector: "k8s-app=kube-dns", FieldSelector: "status.phase=Running"}

// WaitReady waits until the API server serves, Sixlane is rolled out, and every node resolves a name through
// kube-dns. It needs Sixlane to be installed.
func (l *Lab) WaitReady(ctx context.Context) error {
	for _, wait := range []func(context.Context) error{l.waitForAPI, l.waitForSixlane, l.waitForVPP, l.waitForPods} {
		if err := wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

type clusterCheck func(context.Context, kubernetes.Interface) error

func (l *Lab) waitInCluster(ctx context.Context, what string, check clusterCheck) error {
	client, err := l.Clientset()
	if err != nil {
		return err
	}
	return waitFor(ctx, what, apiPoll, func(ctx context.Context) error { return check(ctx, client) })
}

func (l *Lab) waitForAPI(ctx context.Context) error {
	return l.waitInCluster(ctx, "the API server", func(ctx context.Context, client kubernetes.Interface) error {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// waitForCluster waits for all that a pod needs but a network.
func (l *Lab) waitForCluster(ctx context.Context) error {
	return l.waitInCluster(ctx, "the nodes to join", func(ctx context.Context, client kubernetes.Interface) error {
		for _, node := range l.nodes() {
			if _, err := client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		_, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (l *Lab) waitForSixlane(ctx context.Context) error {
	err := l.waitInCluster(ctx, "Sixlane", func(ctx context.Context, client kubernetes.Interface) error {
		return errors.Join(agentsRolledOut(ctx, client), controllerRolledOut(ctx, client))
	})
	return l.explain(ctx, err)
}

func agentsRolledOut(ctx context.Context, client kubernetes.Interface) error {
	agents, err := client.AppsV1().DaemonSets(Namespace).Get(ctx, agentName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return rolledOut(agents, max(1, int(agents.Status.DesiredNumberScheduled)))
}

func rolledOut(set *appsv1.DaemonSet, wanted int) error {
	ready := int(min(set.Status.UpdatedNumberScheduled, set.Status.NumberReady))
	if set.Status.ObservedGeneration < set.Generation || ready < wanted {
		return fmt.Errorf("%d of the %d pods of %s are ready", ready, wanted, set.Name)
	}
	return nil
}

func controllerRolledOut(ctx context.Context, client kubernetes.Interface) error {
	controller, err := client.AppsV1().Deployments(Namespace).Get(ctx, controllerName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	status, wanted := controller.Status, *controller.Spec.Replicas
	if status.ObservedGeneration < controller.Generation ||
		status.Replicas != wanted || status.UpdatedReplicas != wanted || status.ReadyReplicas != wanted {
		return errors.New("the controller is not ready")
	}
	return nil
}

func (l *Lab) waitForPods(ctx context.Context) error {
	err := l.waitInCluster(ctx, "pods to run", func(ctx context.Context, client kubernetes.Interface) error {
		if err := nodesTakePods(ctx, client); err != nil {
			return err
		}
		return l.dnsServes(ctx, client)
	})
	return l.explain(ctx, err)
}

func nodesTakePods(ctx context.Context, client kubernetes.Interface) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
				return fmt.Errorf("%s is not ready: %s", node.Name, condition.Message)
			}
		}
		if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
			return fmt.Errorf("%s is still tainted as not ready", node.Name)
		}
	}
	return nil
}

// dnsServes proves the whole chain: a pod runs, reaches the API server, and is reached from every node through a Service.
func (l *Lab) dnsServes(ctx context.Context, client kubernetes.Interface) error {
	pods, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, runningDNS)
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return errors.New("CoreDNS is not running")
	}
	server := l.DNSAddresses()[0]
	inFamily := func(ip corev1.PodIP) bool { return strings.Contains(ip.IP, ":") == server.Is6() }
	if addresses := pods.Items[0].Status.PodIPs; len(addresses) > 0 && !slices.ContainsFunc(addresses, inFamily) {
		return nil // Pods that lack the primary family cannot reach the API server, so running is all that CoreDNS can do.
	}
	return inParallel(l.nodes(), func(node topology.Host) error { return l.resolveFrom(ctx, node.Name, server) })
}

func (l *Lab) resolveFrom(ctx context.Context, node string, server netip.Addr) error {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return l.Dial(ctx, node, network, netip.AddrPortFrom(server, 53).String())
	}}
	if _, err := resolver.LookupNetIP(ctx, "ip", "kubernetes.default.svc.cluster.local."); err != nil {
		var failure *net.DNSError
		if errors.As(err, &failure) {
			failure.Server = server.String() // It names the real machine's server, which was not asked.
		}
		return fmt.Errorf("on %s: %w", node, err)
	}
	return nil
}

// explain adds the state of the pods to a failure, because the lab is about to be removed.
func (l *Lab) explain(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	const script = `kubectl get pods --all-namespaces --output wide
		kubectl events --all-namespaces --types Warning | tail -n 10
		for pod in $(kubectl get pods --namespace "$0" --output name); do kubectl logs --namespace "$0" --prefix --tail 5 "$pod"; done`
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	report, err := l.Command(ctx, "", "sh", "-c", script, Namespace).CombinedOutput()
	return errors.Join(failure, errors.New(strings.TrimSpace(string(report))), err)
}
