package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Names and messages come from BGP peers, files and logs. These functions keep them from steering the terminal.

// steers is true of the characters that a terminal acts on and does not show, those that reverse text included.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// escapeText spells such characters out as Go does. It keeps newlines and tabs.
func escapeText(text string) string {
	return spellOut(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// escapeJSON changes no value. encoding/json escapes the C0 controls, but leaves DEL and C1 as they are.
func escapeJSON(encoded string) string {
	return spellOut(encoded, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func spellOut(text string, spell func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	// A byte that is not UTF-8 becomes U+FFFD.
	for _, r := range text {
		if steers(r) && r != '\n' && r != '\t' {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
