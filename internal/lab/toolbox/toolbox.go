// Package toolbox finds the programs that hack/setup.sh keeps in its cache folder.
package toolbox

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Toolbox is the cache folder.
type Toolbox string

// Find returns $SIXLANE_CACHE, or else ~/.cache/sixlane; under sudo that is the calling user's.
func Find() (Toolbox, error) {
	if folder := os.Getenv("SIXLANE_CACHE"); folder != "" {
		folder, err := filepath.Abs(folder)
		return Toolbox(folder), err
	}
	home, err := callersHome()
	if err != nil {
		return "", fmt.Errorf("cannot find the cache folder, so set SIXLANE_CACHE: %w", err)
	}
	return Toolbox(filepath.Join(home, ".cache", "sixlane")), nil
}

func callersHome() (string, error) {
	name := os.Getenv("SUDO_USER")
	if name == "" || os.Geteuid() != 0 {
		return os.UserHomeDir()
	}
	caller, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return caller.HomeDir, nil
}

// Bin is the folder that links to every program.
func (t Toolbox) Bin() string { return filepath.Join(string(t), "bin") }

// Program is the path of a program, whether or not it is there.
func (t Toolbox) Program(name string) string { return filepath.Join(t.Bin(), name) }

// CNIPlugins is the folder of the reference CNI plugins.
func (t Toolbox) CNIPlugins() string { return filepath.Join(string(t), "debian/usr/lib/cni") }

// FRRLibraries is the LD_LIBRARY_PATH of FRR's daemons.
func (t Toolbox) FRRLibraries() string {
	// The folder is named after the architecture. Glob fails only on a malformed pattern, which matches nothing.
	folders, _ := filepath.Glob(filepath.Join(string(t), "debian/usr/lib/*/frr"))
	return strings.Join(folders, ":")
}
