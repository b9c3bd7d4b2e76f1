package ebpf

import (
	"path/filepath"
	"testing"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane/suite"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestSuite(t *testing.T) {
	suite.Run(t, suite.NewNode(t, func() suite.Implementation {
		options := Options{PinDir: filepath.Join(testenv.BPFFS(t), "sixlane"), StateDir: t.TempDir(), Limits: config.Default().Limits}
		return suite.Implementation{Open: func(t testing.TB) suite.Plane {
			plane, err := Open(options)
			testenv.Must(t, err)
			return plane
		}}
	}))
}
