package demo

import "strings"

// picture is the backbone. Its key has a link's letter under each of that link's strokes.
const (
	picture = `
     r1 ─── r2 ─────────────────── r7 ─── r8 ─── worker2
            │                      │      │
worker1 ─── r3 ─── r4 ──────────── r6 ────┘
                   │               │
                   └───── r5 ──────┘`
	key = `
        aaa    bbbbbbbbbbbbbbbbbbb    ccc    ddd
            e                      f      g
        hhh    iii    jjjjjjjjjjjj    ggggg
                   k               l
                   kkkkkk    lllllll`
)

var linkOfLetter = map[rune]hop{
	'a': {"r1", "r2"}, 'b': {"r2", "r7"}, 'c': {"r7", "r8"}, 'd': {"r8", "worker2"}, 'e': {"r2", "r3"}, 'f': {"r6", "r7"},
	'g': {"r6", "r8"}, 'h': {"r3", "worker1"}, 'i': {"r3", "r4"}, 'j': {"r4", "r6"}, 'k': {"r4", "r5"}, 'l': {"r5", "r6"},
}

// Doubled strokes stand out where there is no colour.
var doubled = strings.NewReplacer("─", "═", "│", "║", "└", "╚", "┘", "╝")

// drawBackbone lights up the links that were crossed.
func drawBackbone(crossed crossings) string {
	var lines []string
	keys := strings.Split(key, "\n")
	for row, line := range strings.Split(picture, "\n") {
		strokes := strings.Split(line, "")
		for column, letter := range keys[row] {
			if link := linkOfLetter[letter]; len(crossed[link])+len(crossed[link.reversed()]) > 0 {
				strokes[column] = lit.Sprint(doubled.Replace(strokes[column]))
			}
		}
		lines = append(lines, strings.Join(strokes, ""))
	}
	return strings.Join(lines[1:], "\n")
}
