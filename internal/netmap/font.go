package netmap

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// font is a size in pixels. The viewer chooses the face, so widths are estimates, on the generous side of Helvetica's.
type font float64

// These agree with style.css, and allow for bold where it has that.
const (
	titleFont  font = 20
	routerFont font = 16
	legendFont font = 13.5
	labelFont  font = 12.5
)

func (f font) width(text string) (sum float64) {
	for _, r := range text {
		sum += float64(f) * ems(r)
	}
	return sum
}

func ems(r rune) float64 {
	switch kind := width.LookupRune(r).Kind(); {
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth || strings.ContainsRune("MWmw@%→…", r):
		return 1
	case strings.ContainsRune(" .,:;'!|/-()fijlrt", r):
		return 0.34
	case unicode.IsUpper(r) || r > unicode.MaxLatin1:
		return 0.74
	}
	return 0.57
}

// shorten makes text visible, and cuts out its middle if it is too wide: routers' names differ at either end.
func (f font) shorten(text string, most float64) string {
	if text = visible(text); f.width(text) <= most {
		return text
	}
	runes, room := []rune(text), (most-f.width("…"))/2
	head, tail := 0, len(runes)
	for f.width(string(runes[:head+1])) <= room {
		head++
	}
	for f.width(string(runes[tail-1:])) <= room {
		tail--
	}
	return string(runes[:head]) + "…" + string(runes[tail:])
}

// wrap breaks text at its spaces into a few lines, and shortens the last if they do not hold it.
func (f font) wrap(text string, most float64) []string {
	const maxLines = 3
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last < 0 || len(lines) < maxLines && f.width(visible(lines[last]+" "+word)) > most {
			lines = append(lines, word)
		} else {
			lines[last] += " " + word
		}
	}
	for i, line := range lines {
		lines[i] = f.shorten(line, most)
	}
	return lines
}

// visible spells out, as Go does, the characters that XML forbids or that a viewer acts on and does not show.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
