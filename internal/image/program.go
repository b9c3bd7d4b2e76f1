package image

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Program lists the files that let the program at source run from path: itself, its loader and its libraries.
func Program(path, source string) ([]File, error) {
	files := []File{{Path: path, Source: source}}
	if dynamic, err := isDynamic(source); err != nil || !dynamic {
		return files, err
	}
	needed, err := libraries(source)
	return append(files, needed...), err
}

// libraries lists those that a file needs. Where some cannot be found, it lists the rest too.
func libraries(source string) (files []File, err error) {
	listing, err := exec.Command("ldd", source).CombinedOutput()
	for word := range strings.FieldsSeq(string(listing)) {
		if strings.HasPrefix(word, "/") && !strings.HasSuffix(word, ":") {
			files = append(files, File{Path: filepath.Clean(word), Source: word})
		}
	}
	if err != nil || strings.Contains(string(listing), "not found") {
		return files, fmt.Errorf("cannot find the libraries of %s:\n%s", source, listing)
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
