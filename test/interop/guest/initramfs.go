package guest

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"sixlane.dev/sixlane/internal/image"
)

//go:embed init.sh
var initScript []byte

// tree is the folder that becomes the guest's root.
type tree string

// assemble writes the initramfs and returns its path. It is not compressed, since an emulated processor is slow.
func assemble(options Options) (string, error) {
	root, archive := tree(filepath.Join(options.Folder, "root")), filepath.Join(options.Folder, "initramfs")
	modules := options.Modules
	if len(options.Taps) > 0 {
		modules = slices.Concat([]string{"virtio_pci", "virtio_net"}, modules)
	}
	err := errors.Join(
		root.mkdir("programs"), root.mkdir("modules"), root.write("init", initScript),
		root.copy("bin/busybox", options.Busybox), root.addModules(options.Kernel, modules),
	)
	for name, source := range options.Programs {
		err = errors.Join(err, root.addProgram(name, source))
	}
	for path, source := range options.Files {
		err = errors.Join(err, root.copy(path, source))
	}
	if err != nil {
		return "", err
	}
	pack := exec.Command("sh", "-c", `find . | cpio --create --format=newc --owner=0:0 --quiet -O "$0"`, archive)
	pack.Dir = string(root)
	_, err = outputOf(pack)
	return archive, errors.Join(err, os.RemoveAll(string(root)))
}

// addModules numbers the files, because init loads them in the order of their names.
func (t tree) addModules(kernel Kernel, modules []string) error {
	files, err := kernel.moduleFiles(modules)
	if err != nil {
		return err
	}
	for i, file := range files {
		module, err := readModule(file)
		if err != nil {
			return err
		}
		if err := t.write(fmt.Sprintf("modules/%03d.ko", i), module); err != nil {
			return err
		}
	}
	return nil
}

func (t tree) addProgram(name, source string) error {
	files, err := image.Program("/programs/"+name, source)
	for _, file := range files {
		err = errors.Join(err, t.copy(file.Path, file.Source))
	}
	return err
}

func (t tree) copy(path, source string) error {
	contents, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return t.write(path, contents)
}

func (t tree) write(path string, contents []byte) error {
	return errors.Join(t.mkdir(filepath.Dir(path)), os.WriteFile(filepath.Join(string(t), path), contents, 0o755))
}

func (t tree) mkdir(path string) error { return os.MkdirAll(filepath.Join(string(t), path), 0o755) }
