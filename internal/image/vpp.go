package image

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// The names of the images that the lab makes of this machine's VPP and DPDK.
const (
	VPPName     = "sixlane.local/vpp:local"
	TestpmdName = "sixlane.local/testpmd:local"
)

// VPP builds an image of an installed VPP, from the paths of a static busybox and of vpp.
func VPP(busybox, vpp string) (Image, error) {
	// VPP looks for its plugins from where it really is.
	vpp, err := filepath.EvalSymlinks(vpp)
	if err != nil {
		return Image{}, err
	}
	plugins, err := InLibraryFolder(vpp, "vpp_plugins/*.so")
	if err != nil {
		return Image{}, err
	}
	return inPlace(VPPName, busybox, []string{vpp, filepath.Join(filepath.Dir(vpp), "vppctl")}, plugins)
}

// Testpmd builds an image of an installed dpdk-testpmd, with the drivers that memif takes.
func Testpmd(busybox, testpmd string) (Image, error) {
	testpmd, err := filepath.EvalSymlinks(testpmd)
	if err != nil {
		return Image{}, err
	}
	var drivers []string
	for _, name := range []string{"net_memif", "mempool_ring"} {
		// A static testpmd has its drivers inside it.
		found, _ := InLibraryFolder(testpmd, "dpdk/pmds-*/librte_"+name+".so.*")
		drivers = append(drivers, found...)
	}
	return inPlace(TestpmdName, busybox, []string{testpmd}, drivers)
}

// InLibraryFolder finds files in the lib, lib64 or lib/ARCHITECTURE that is beside a program's bin.
func InLibraryFolder(program, pattern string) ([]string, error) {
	prefix := filepath.Dir(filepath.Dir(program))
	for _, folder := range []string{"lib/*", "lib64", "lib"} {
		if found, err := filepath.Glob(filepath.Join(prefix, folder, pattern)); err != nil || len(found) > 0 {
			return found, err
		}
	}
	return nil, fmt.Errorf("%s has no %s in a library folder of %s", program, pattern, prefix)
}

// inPlace builds an image with busybox, in which some programs and their plugins are where this machine has them.
func inPlace(name, busybox string, programs, plugins []string) (Image, error) {
	files, err := Busybox(busybox)
	if err != nil {
		return Image{}, err
	}
	for _, program := range programs {
		more, err := Program(program, program)
		if err != nil {
			return Image{}, err
		}
		files = append(files, more...)
	}
	for _, plugin := range plugins {
		// What a plugin lacks, its program may have loaded already.
		needed, _ := libraries(plugin)
		files = append(append(files, File{Path: plugin, Source: plugin}), needed...)
	}
	files = append(files, xdpPrograms(files)...)
	// The image has no ld.so.conf.
	folders := map[string]bool{}
	for _, file := range files {
		if strings.Contains(filepath.Base(file.Path), ".so.") {
			folders[filepath.Dir(file.Path)] = true
		}
	}
	return Build(name, v1.Config{Cmd: idle, Env: []string{
		"PATH=/bin:" + filepath.Dir(programs[0]), "LD_LIBRARY_PATH=" + strings.Join(slices.Sorted(maps.Keys(folders)), ":"),
	}}, append(files, File{Path: "/tmp"}))
}

// xdpPrograms lists the objects that libxdp loads, if that is among some files.
func xdpPrograms(files []File) (programs []File) {
	i := slices.IndexFunc(files, func(file File) bool { return strings.HasPrefix(filepath.Base(file.Path), "libxdp.so") })
	if i < 0 {
		return nil
	}
	// It may have been found by way of /lib, but looks where it was installed.
	folder, _ := filepath.EvalSymlinks(filepath.Dir(files[i].Source))
	found, _ := filepath.Glob(filepath.Join(folder, "bpf/*.o"))
	for _, program := range found {
		programs = append(programs, File{Path: program, Source: program})
	}
	return programs
}
