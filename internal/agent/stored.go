package agent

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"sixlane.dev/sixlane/internal/bgp/speaker"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/statefile"
)

// What a restarted agent could not learn again at once, or at all.
var (
	ribPath       = filepath.Join(config.StateDir, "rib.json")
	configMapFile = statefile.File[plan.ConfigMapEntry]{Path: filepath.Join(config.StateDir, "configmap.json"), Version: 1}
)

// lastGoodConfigMap does without a damaged file, which is only ever a stand-in for the ConfigMap itself.
func lastGoodConfigMap() plan.ConfigMapEntry {
	entry, err := configMapFile.Read()
	if err != nil {
		slog.Warn("starting without the last good ConfigMap", "error", err)
		return plan.ConfigMapEntry{}
	}
	return entry
}

// rememberConfigMap stores the entry that is in force. After a failure, the next update tries again.
func (a *agent) rememberConfigMap(good plan.ConfigMapEntry) {
	if good != a.snapshot.LastGoodConfigMap || a.storeErr != nil {
		a.snapshot.LastGoodConfigMap, a.storeErr = good, configMapFile.Write(good)
	}
}

func removeStored() error {
	if err := os.Remove(configMapFile.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return speaker.Forget(ribPath)
}
