package harness

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const linesShown = 8

// watched holds the names of the top-level tests that will show logs if they fail.
var watched sync.Map

func showLogsOnFailure(t testing.TB, l *lab.Lab) {
	test, _, _ := strings.Cut(t.Name(), "/")
	if _, already := watched.LoadOrStore(test, true); already {
		return
	}
	before := logSizes(l)
	t.Cleanup(func() {
		watched.Delete(test)
		if !t.Failed() {
			return
		}
		if err := l.Crashes(); err != nil {
			t.Log(err)
		}
		for path, size := range logSizes(l) {
			if size > before[path] {
				t.Logf("%s:\n%s", path, lastLines(path, before[path]))
			}
		}
	})
}

// logSizes finds the logs of Sixlane's pods and of the nodes' components. It reads the nodes' disks, because the test
// may have stopped the API server.
func logSizes(l *lab.Lab) map[string]int64 {
	sizes := map[string]int64{}
	note := func(folder, pattern string) {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // only a malformed pattern is an error
		for _, name := range names {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil {
				sizes[filepath.Join(folder, name)] = info.Size()
			}
		}
	}
	for _, node := range l.Topology.WithRole(topology.Node) {
		note(l.Logs(), node.Name+"/kubelet.log")
		note(l.Logs(), node.Name+"/kube-proxy.log")
		if root, err := rootOf(l, node.Name); err == nil {
			note(filepath.Join(root, "var/log/pods"), lab.Namespace+"_*/*/*.log")
		}
	}
	return sizes
}

func lastLines(path string, from int64) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprint("cannot be read: ", err)
	}
	lines := strings.Split(strings.TrimSpace(string(text[min(from, int64(len(text))):])), "\n")
	return strings.Join(lines[max(0, len(lines)-linesShown):], "\n")
}
