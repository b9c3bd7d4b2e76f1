package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/injector"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const (
	// InjectorPeer names the BGPPeer that stands for the injector.
	InjectorPeer = "injector"
	// InjectorRouterID is the injector's.
	InjectorRouterID = "192.0.2.34"

	injectorProgram = "injector"
)

// InjectorSocket is where the backbone's `sixlane policy serve` listens. Root can open it from any host, or from none.
func (l *Lab) InjectorSocket() string { return l.injectorFile("injector.sock") }

// StopInjector kills the injector, as a crash would. It stays down until StartInjector or Install.
func (l *Lab) StopInjector() error {
	if _, err := l.Topology.Host(topology.Injector); err != nil {
		return err
	}
	return l.machine(topology.Injector).Stop(injectorProgram)
}

// StartInjector starts an injector that was stopped, with the routes that it had. It returns once the socket answers;
// see WaitForInjector.
func (l *Lab) StartInjector(ctx context.Context) error {
	if _, err := l.Topology.Host(topology.Injector); err != nil {
		return err
	}
	asn, err := os.ReadFile(l.injectorFile("asn"))
	if err != nil {
		return err
	}
	arguments := []string{
		"sixlane", "policy", "serve", "--asn", string(asn), "--router-id", InjectorRouterID,
		"--socket", l.InjectorSocket(), "--state", l.injectorFile("injector.json"),
	}
	for _, node := range l.nodes() {
		arguments = append(arguments, "--peer", node.Name+"="+l.Topology.Addresses(node.Name)[0].String())
	}
	if err := l.machine(topology.Injector).Start(machine.Program{
		Name: injectorProgram, Path: filepath.Join(l.Options.Programs, "sixlane"), Args: arguments,
		Log: l.path("logs", topology.Injector, injectorProgram+".log"),
	}); err != nil {
		return err
	}
	return waitFor(ctx, "the injector", kernelPoll, func(ctx context.Context) error {
		_, err := l.injectorSessions(ctx)
		return err
	})
}

// WaitForInjector waits until the injector can send SR policies to every node.
func (l *Lab) WaitForInjector(ctx context.Context) error {
	return waitFor(ctx, "the injector's sessions", 2*kernelPoll, func(ctx context.Context) error {
		sessions, err := l.injectorSessions(ctx)
		for _, session := range sessions {
			if session.Reason != "" {
				return fmt.Errorf("%s: %s: %s", session.Name, session.Reason, session.Message)
			}
		}
		return err
	})
}

func (l *Lab) injectorSessions(ctx context.Context) ([]injector.PeerReport, error) {
	report, err := injector.Client{Socket: l.InjectorSocket()}.List(ctx, injector.Query{Limit: 1})
	return report.Peers, err
}

func (l *Lab) hasInjector() bool {
	_, err := l.Topology.Host(topology.Injector)
	return err == nil
}

func (l *Lab) injectorFile(name string) string { return l.path("hosts", topology.Injector, name) }

// runInjector has the injector running in the AS that some chart values give the nodes.
func (l *Lab) runInjector(ctx context.Context, values Values) error {
	asn := strconv.FormatInt(l.asn(values), 10)
	current, err := os.ReadFile(l.injectorFile("asn"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := l.injectorSessions(ctx); err == nil && string(current) == asn {
		return nil
	}
	if err := errors.Join(l.StopInjector(), os.WriteFile(l.injectorFile("asn"), []byte(asn), 0o644)); err != nil {
		return err
	}
	return l.StartInjector(ctx)
}

// peerWithInjector makes the injector a lenient peer of every node, once the chart is installed with these values.
func (l *Lab) peerWithInjector(ctx context.Context, values Values) error {
	return l.apply(ctx, "bgppeers", &v1alpha1.BGPPeer{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "BGPPeer"},
		ObjectMeta: metav1.ObjectMeta{Name: InjectorPeer},
		Spec: v1alpha1.BGPPeerSpec{
			Address: l.Topology.Addresses(topology.Injector)[0].String(), ASN: l.asn(values), LenientPolicies: true,
		},
	})
}

// reinstallInjector follows an Install, which may have changed the AS or come after an Uninstall.
func (l *Lab) reinstallInjector(ctx context.Context, values Values) error {
	if !l.hasInjector() {
		return nil
	}
	if err := l.runInjector(ctx, values); err != nil {
		return err
	}
	if err := l.peerWithInjector(ctx, values); err != nil {
		return err
	}
	return l.WaitForInjector(ctx)
}

// asn passes over a malformed bgp.asn, for the chart to refuse.
func (l *Lab) asn(values Values) int64 {
	asn := l.Options.Site.ASN()
	for _, text := range values.lookup(func(key string) bool { return key == "bgp.asn" }) {
		if number, err := strconv.ParseUint(text, 10, 32); err == nil && number > 0 {
			asn = int64(number)
		}
	}
	return asn
}
