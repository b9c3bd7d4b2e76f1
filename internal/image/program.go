package image

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Program lists the files that let the program at source run from path: itself, its loader and its libraries.
func Program(path, source string) ([]File, error) {
	files := []File{{Path: path, Source: source}}
	if dynamic, err := isDynamic(source); err != nil || !dynamic {
		return files, err
	}
	listing, err := exec.Command("ldd", source).CombinedOutput()
	if err != nil || strings.Contains(string(listing), "not found") {
		return nil, fmt.Errorf("cannot find the libraries of %s:\n%s", source, listing)
	}
	for word := range strings.FieldsSeq(string(listing)) {
		if strings.HasPrefix(word, "/") {
			files = append(files, File{Path: word, Source: word})
		}
	}
	return files, nil
}

func isDynamic(path string) (bool, error) {
	program, err := elf.Open(path)
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", path, err)
	}
	defer program.Close()
	return slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), nil
}
