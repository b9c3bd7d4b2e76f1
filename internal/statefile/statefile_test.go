package statefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileThatCannotBeReadIsNeverTakenForEmpty(t *testing.T) {
	for text, want := range map[string]string{
		``:                               "damaged",
		`{"version": 1, "cont`:           "damaged",
		`{"version": 1, "content": "x"}`: "damaged",
		`{"version": 2, "content": "x"}`: "format version 2",
		`{}`:                             "format version 0",
	} {
		file := File[int]{Path: filepath.Join(t.TempDir(), "state.json"), Version: 1}
		if err := os.WriteFile(file.Path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := file.Read(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file.Path) {
			t.Errorf("%q: got %v, want the path and %q", text, err, want)
		}
	}
}
