package compat

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// lookahead is more lines than the library reads past a fault.
const lookahead = 256

var (
	libraryPlace = regexp.MustCompile(`^yaml: (line \d+: )?`)
	openQuote    = regexp.MustCompile(`^yaml: line (\d+): found unexpected (end of stream|document indicator)$`)
	bareAddress  = regexp.MustCompile(`[[:xdigit:]]::(\s|$)`)
)

// locate finds the line of a syntax error. The library names the line above the enclosing block, or none, so we look
// for the shortest start of the text that fails as the whole does. text is what the library had read, and a
// document starts at its line `from`.
func locate(fault error, text []byte, from int) (line int, problem string) {
	lines := slices.Collect(bytes.Lines(text))
	// The line that we put first is there because the library never names line 1.
	upTo := func(line int) string {
		return syntaxError(bytes.Join(append([][]byte{newline}, lines[from-1:line]...), nil))
	}
	whole := upTo(len(lines))
	first := max(from, len(lines)-lookahead)
	line = first + sort.Search(len(lines)-first, func(i int) bool { return upTo(first+i) == whole })

	// An open quote swallows the text up to the next one, and only what follows that is at fault.
	for _, message := range []string{upTo(line - 1), whole} {
		if match := openQuote.FindStringSubmatch(message); match != nil {
			opened, _ := strconv.Atoi(match[1]) // all digits
			return from + opened - 2, "a quotation mark is not closed"
		}
	}
	problem = abridge(libraryPlace.ReplaceAllString(fault.Error(), ""))
	problem += ", at " + quote(string(bytes.TrimSpace(lines[line-1])))
	switch {
	case bareAddress.Match(lines[line-1]):
		problem += `; an address that ends in "::" needs quotation marks`
	case bytes.HasPrefix(bytes.TrimLeft(lines[line-1], " "), []byte("\t")):
		problem += "; indent with spaces, not tabs"
	}
	return line, problem
}

// syntaxError returns the library's first complaint about a text, if it has one.
func syntaxError(text []byte) string {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}
