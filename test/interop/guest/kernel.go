package guest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Kernel is a distribution's kernel package, unpacked into a folder and indexed by depmod.
type Kernel struct {
	Folder  string
	Release string
}

// FindKernel returns the kernel in a folder.
func FindKernel(folder string) (Kernel, error) {
	indexes, err := filepath.Glob(filepath.Join(folder, "lib/modules/*/modules.dep"))
	if err != nil {
		return Kernel{}, err
	}
	if len(indexes) != 1 {
		return Kernel{}, fmt.Errorf("%s holds %d kernels with a modules.dep, and should hold one", folder, len(indexes))
	}
	return Kernel{Folder: folder, Release: filepath.Base(filepath.Dir(indexes[0]))}, nil
}

// Image is the path of the file that boots.
func (k Kernel) Image() string { return filepath.Join(k.Folder, "boot", "vmlinuz-"+k.Release) }

// moduleFiles returns the files of some modules and of those that they depend on, in the order of loading.
func (k Kernel) moduleFiles(modules []string) ([]string, error) {
	if len(modules) == 0 {
		return nil, nil
	}
	steps, err := outputOf(exec.Command("modprobe", append([]string{
		"--config", os.DevNull, "--dirname", k.Folder, "--set-version", k.Release, "--show-depends", "--all",
	}, modules...)...))
	var files []string
	for step := range strings.Lines(string(steps)) {
		// The other kind of step is "builtin".
		if file, ok := strings.CutPrefix(strings.TrimSpace(step), "insmod "); ok && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, err
}

// readModule decompresses on this machine, where it is quick.
func readModule(file string) ([]byte, error) {
	decompressors := map[string]string{".xz": "xz", ".zst": "zstd"}
	if program, compressed := decompressors[filepath.Ext(file)]; compressed {
		return outputOf(exec.Command(program, "--decompress", "--stdout", file))
	}
	return os.ReadFile(file)
}

func outputOf(cmd *exec.Cmd) ([]byte, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return output, nil
}
