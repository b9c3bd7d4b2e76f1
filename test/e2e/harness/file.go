package harness

import (
	"os"
	"path/filepath"
	"testing"
)

// WriteFile returns the path of a file that lasts until the test ends.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
