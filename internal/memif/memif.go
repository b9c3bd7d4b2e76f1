// Package memif reads what a pod's annotations ask of its shared-memory interfaces. It does no I/O.
package memif

import (
	"fmt"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
)

// Annotations are those that Read looks at.
var Annotations = []string{v1alpha1.AnnotationMemif, calicoAnnotation}

// Is says whether an interface's name makes it a memif.
func Is(iface string) bool { return strings.HasPrefix(iface, v1alpha1.MemifPrefix) }

// Socket returns the name of a memif's socket, which is abstract, in its pod's network namespace.
func Socket(iface string) string { return "@" + iface }

// NeedsVPP is the error for a memif on a network or a chain that does not ask for VPP.
func NeedsVPP(iface, on string) error {
	return fmt.Errorf("%s is a memif, which needs dataplane: VPP on %s", iface, on)
}

// NoVPP is the error for a memif on a node that runs no VPP.
func NoVPP(iface, node string) error {
	return fmt.Errorf("%s is a memif, and node %s runs no VPP: see the chart's vpp.image and vpp.nodeSelector", iface, node)
}

// Read returns what an interface is to be, or nil if it is no memif. Our annotation's entry wins over Calico-VPP's.
func Read(annotations map[string]string, iface string) (*dataplane.Memif, error) {
	if !Is(iface) {
		return nil, nil
	}
	annotation := v1alpha1.AnnotationMemif
	memif, err := readOwn(annotations[annotation], iface)
	if memif == nil && err == nil {
		annotation = calicoAnnotation
		memif, err = readCalico(annotations[annotation], iface)
	}
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", annotation, err)
	}
	return memif, nil
}
