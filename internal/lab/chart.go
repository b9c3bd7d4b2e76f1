package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/charts"
)

// Where the chart is installed.
const (
	Release   = "sixlane"
	Namespace = "sixlane-system"
)

// Install installs the chart, or upgrades it, with just these values. It returns when pods can run.
// The caller's pods from before an Uninstall stay without a network.
func (l *Lab) Install(ctx context.Context, values ...string) error {
	if err := Values(values).check(); err != nil {
		return err
	}
	if Values(values).secondary() != l.Options.Values.secondary() {
		return errors.New("cni.secondary must stay as it was when the lab started, since it chose the nodes' primary plugin")
	}
	if mtu := l.Options.MTU; Values(values).linkMTU() > mtu {
		return fmt.Errorf("vpp.mtu cannot exceed %d, which the links got when the lab started", mtu)
	}
	if err := l.checkVPP(values); err != nil {
		return err
	}
	if err := l.replaceStrandedDNS(ctx); err != nil {
		return err
	}
	if err := l.applyChart(ctx, values); err != nil {
		return err
	}
	if err := l.WaitReady(ctx); err != nil {
		return err
	}
	if err := l.reinstallSIDs(ctx, Values(values).locatorBlock()); err != nil {
		return err
	}
	return l.reinstallInjector(ctx, values)
}

// replaceStrandedDNS deletes a CoreDNS pod that an uninstall left with no network, since only new pods get one.
func (l *Lab) replaceStrandedDNS(ctx context.Context) error {
	client, err := l.Clientset()
	if err != nil {
		return err
	}
	if _, err := client.AppsV1().DaemonSets(Namespace).Get(ctx, agentName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return client.CoreV1().Pods(metav1.NamespaceSystem).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), runningDNS)
}

// Uninstall removes the chart, and returns when its hooks have run and its objects are gone.
func (l *Lab) Uninstall(ctx context.Context) error {
	if err := l.helm(ctx, "uninstall", Release, "--wait"); err != nil {
		return err
	}
	return l.setRouting(nil)
}

// Chart is the folder of the chart that is built into this program, for running helm by hand.
func (l *Lab) Chart() string { return l.path("charts", "sixlane") }

func (l *Lab) unpackChart() error { return os.CopyFS(l.path("charts"), charts.FS) }

func (l *Lab) applyChart(ctx context.Context, values Values) error {
	if values.routableBlocks() && l.Topology.Name == "backbone" {
		return errors.New("the backbone's routers have no IPv4, and route no pod blocks: pods.routable needs another topology")
	}
	if err := l.createNamespaces(ctx, append(values.namespaces(), Namespace)); err != nil {
		return err
	}
	if values.borrowsVPP() {
		if err := l.publishVPP(); err != nil {
			return err
		}
		values = append(slices.Clip(values), WithVPP)
	}
	if values.runsVPP() {
		values = append(Values{withoutTuns}, values...)
	}
	arguments := []string{Release, l.Chart(), "--install", "--reset-values"}
	for _, value := range append(l.Options.Site.values(), values...) {
		arguments = append(arguments, "--set", value)
	}
	if err := l.helm(ctx, "upgrade", arguments...); err != nil {
		return err
	}
	return l.setRouting(values)
}

func (l *Lab) helm(ctx context.Context, verb string, arguments ...string) error {
	helm := l.Command(ctx, "", "helm", append([]string{verb, "--namespace", Namespace, "--timeout", patience.String()}, arguments...)...)
	if err := runQuietly(helm); err != nil {
		return fmt.Errorf("helm %s: %w", verb, err)
	}
	return nil
}

func (l *Lab) createNamespaces(ctx context.Context, names []string) error {
	client, err := l.Clientset()
	if err != nil {
		return err
	}
	for _, name := range names {
		_, err := client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating namespace %s: %w", name, err)
		}
	}
	return nil
}
