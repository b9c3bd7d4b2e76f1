package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// multus names a program beside Sixlane's own, and the user that it is to the API server.
const multus = "multus"

// installMultus puts Multus's thin plugin among the nodes' plugins.
func (l *Lab) installMultus(plugins string) error {
	if !l.Options.Multus {
		return nil
	}
	program, err := os.ReadFile(l.LookPath(multus))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(plugins, multus), program, 0o755)
}

// configureMultus writes into a node's folder of CNI configurations, of which the runtime takes the first by name.
func (l *Lab) configureMultus(node, folder string) error {
	if !l.Options.Multus {
		return nil
	}
	primary, files := "05-sixlane.conflist", map[string]string{}
	var primaryErr, err error
	if l.Options.Values.secondary() {
		primary = "10-bridge.conf" // not a list: Multus 4.2.2 would forget its ranges, and fail every DEL
		files[primary], primaryErr = render("bridge.conf", l.bridgeSubnets(node))
	}
	files["00-multus.conf"], err = render("multus.conf", struct{ Primary, Kubeconfig, Log string }{
		filepath.Join("/", cniConfigurations, primary), l.kubeconfig(multus), l.path("logs", node, "multus.log"),
	})
	if err := errors.Join(primaryErr, err); err != nil {
		return err
	}
	return writeFiles(folder, files)
}

// deployMultus defines its kinds, and gives it its rights.
func (l *Lab) deployMultus(ctx context.Context) error {
	if err := createFromTemplate(ctx, l, "multus.yaml", multus); err != nil {
		return fmt.Errorf("deploying Multus: %w", err)
	}
	return runQuietly(l.Command(ctx, "", "kubectl", "wait", "--for=condition=Established", "--timeout="+patience.String(),
		"crd/network-attachment-definitions.k8s.cni.cncf.io", "crd/multi-networkpolicies.k8s.cni.cncf.io"))
}
