package compat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The limits on input, in bytes.
const (
	// MaxFileSize leaves room for 100,000 of the injector's documents, three times over.
	MaxFileSize = 128 << 20
	// maxDocumentSize bounds memory, since a document is held as a tree of nodes.
	maxDocumentSize = 16 << 20
	// maxEntrySize is all that Kubernetes lets a ConfigMap hold.
	maxEntrySize = 1 << 20
)

const (
	// maxAliasGrowth is how many times its own size a text's aliases may stand for, up to maxDocumentSize.
	maxAliasGrowth = 10
	maxDepth       = 100
)

// source is a YAML text being read: a file, or the value of a ConfigMap's key.
type source struct {
	// linesAbove is the number of the file's lines before the text.
	linesAbove int
	// within names the place of a text whose lines are not the file's.
	within string
	// aliasBudget is how many more bytes aliases may stand for.
	aliasBudget int
	// err is the first fault. Values read after it are zero, so readers need not check each step.
	err error
}

func (s *source) place(line int) string {
	return fmt.Sprintf("%sline %d", s.within, s.linesAbove+line)
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// eachDocument calls read for each document that is not empty, up to the first fault.
func (s *source) eachDocument(raw string, read func(value)) {
	if !utf8.ValidString(raw) {
		line := 1 + slices.IndexFunc(strings.Split(raw, "\n"), func(line string) bool { return !utf8.ValidString(line) })
		s.fail(fmt.Errorf("%s: the text is not in UTF-8", s.place(line)))
		return
	}
	text := tidy(raw)
	s.aliasBudget = min(maxAliasGrowth*len(text), maxDocumentSize)
	input := &io.LimitedReader{R: bytes.NewReader(text)}
	decoder := yaml.NewDecoder(input)
	lastStart, consumed := 1, 0
	for s.err == nil {
		var document yaml.Node
		input.N = maxDocumentSize
		err := decoder.Decode(&document)
		consumed += maxDocumentSize - int(input.N)
		switch {
		case input.N == 0:
			line := 1 + bytes.Count(text[:consumed], newline)
			s.fail(fmt.Errorf("%s: a document may have %d MiB, and this one has more", s.place(line), maxDocumentSize>>20))
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			line, problem := locate(err, text[:consumed], lastStart)
			s.fail(fmt.Errorf("%s: not valid YAML: %s", s.place(line), problem))
		default:
			lastStart = document.Line
			s.checkAliases(document.Content[0], nil, 0)
			if root := s.root(document.Content[0]); root.given() {
				read(root)
			}
		}
	}
}

// tidy removes what editors leave behind and YAML may trip on: other line endings, tabs at the ends of lines, and the
// byte-order marks and no-break spaces of text that was joined or pasted. Every line keeps its number.
func tidy(raw string) []byte {
	text := make([]byte, 0, len(raw)+1)
	for line := range strings.Lines(invisibles.Replace(raw)) {
		text = append(append(text, strings.TrimRight(line, " \t\n")...), '\n')
	}
	return text
}

var (
	invisibles = strings.NewReplacer("\ufeff", "", "\u00a0", " ", "\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	newline    = []byte("\n")
)

// checkAliases walks a tree as its readers will, so that they meet no cycle and no vast expansion.
// alias is the outermost one that leads to node, if any does.
func (s *source) checkAliases(node, alias *yaml.Node, depth int) {
	if alias != nil {
		s.aliasBudget -= 1 + len(node.Value)
	} else if node.Kind == yaml.AliasNode {
		alias = node
	}
	switch {
	case s.err != nil:
	case depth > maxDepth:
		s.fail(fmt.Errorf("%s: values are nested more than %d deep", s.place(node.Line), maxDepth))
	case s.aliasBudget < 0:
		s.fail(fmt.Errorf("%s: aliases may stand for %d times the text's size, up to %d MiB, and these stand for more",
			s.place(alias.Line), maxAliasGrowth, maxDocumentSize>>20))
	case node.Kind == yaml.AliasNode:
		s.checkAliases(node.Alias, alias, depth+1)
	default:
		for _, child := range node.Content {
			s.checkAliases(child, alias, depth+1)
		}
	}
}
