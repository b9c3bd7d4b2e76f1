//go:build interop

package kernel

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	cilium "github.com/cilium/ebpf"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane/ebpf"
)

// probes are what this test binary does in a guest, when it is called by one of these names.
var probes = map[string]func() error{"open-data-plane": openDataPlane, "load-object": loadObject}

// TestMain has a probe print its error, for the test outside to judge.
func TestMain(m *testing.M) {
	if probe, inGuest := probes[filepath.Base(os.Args[0])]; !inGuest {
		m.Run()
	} else if err := probe(); err != nil {
		fmt.Println("failed:", err)
		if refusal := new(cilium.VerifierError); errors.As(err, &refusal) {
			fmt.Printf("%-40v\n", refusal) // the log's last lines
		}
	}
}

func openDataPlane() error {
	plane, err := ebpf.Open(ebpf.Options{PinDir: config.PinDir, StateDir: config.StateDir, Limits: config.Default().Limits})
	if err != nil {
		return err
	}
	fmt.Println("opened")
	return plane.Close()
}

// loadObject puts each program through the verifier, and attaches none.
func loadObject() error {
	spec, err := cilium.LoadCollectionSpec(os.Args[1])
	if err != nil {
		return err
	}
	for _, table := range spec.Maps {
		table.MaxEntries = max(table.MaxEntries, 1) // some are sized by the agent
	}
	loaded, err := cilium.NewCollectionWithOptions(spec, cilium.CollectionOptions{
		Programs: cilium.ProgramOptions{LogLevel: cilium.LogLevelStats},
	})
	if err != nil {
		return err
	}
	defer loaded.Close()
	for _, name := range slices.Sorted(maps.Keys(loaded.Programs)) {
		fmt.Printf("verified %s\n%s", name, loaded.Programs[name].VerifierLog)
	}
	return nil
}
