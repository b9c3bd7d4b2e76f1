package tenant

import (
	"encoding/json"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func TestAMemifsStatusNamesItsSocket(t *testing.T) {
	annotations := map[string]string{v1alpha1.AnnotationMemif: "memif2: {layer: L3, role: server}"}
	for iface, want := range map[string]string{
		"eth1":   "null",
		"memif1": `{"type":"memif","version":"1.1.0","memif":{"role":"slave","path":"@memif1","mode":"ethernet"}}`,
		"memif2": `{"type":"memif","version":"1.1.0","memif":{"role":"master","path":"@memif2","mode":"ip"}}`,
	} {
		if got, err := json.Marshal(DeviceOf(annotations, iface)); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", iface, got, err)
		}
	}
}
