// Package chart draws runs of `sixlane bench` as bars with their intervals.
package chart

import (
	"fmt"
	"strings"

	"sixlane.dev/sixlane/internal/podbench/report"
)

// palette has a colour for each run, the baseline's grey. The others are Okabe and Ito's, made for colour-blind readers.
var palette = []string{"#9aa5b1", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"}

const (
	pageWidth  pixels = 1150
	margin     pixels = 28
	lineHeight pixels = 19

	// How many letters of others' words there is room for.
	titleRoom, nameRoom, lineRoom = 80, 30, 170
)

// drawing fills a canvas from the top down.
type drawing struct {
	canvas
	report.Comparison
	y pixels
}

// SVG returns a picture that needs no other file. The same Comparison gives the same bytes.
func SVG(c report.Comparison) ([]byte, error) {
	if len(c.Runs) > len(palette) {
		return nil, fmt.Errorf("a chart holds %d runs, not %d", len(palette), len(c.Runs))
	}
	d := drawing{Comparison: c, y: margin}
	d.addHeading()
	for _, test := range report.Tests {
		if rows := c.RowsOf(test); len(rows) > 0 {
			d.addSection(test, rows)
		}
	}
	d.addNotes()
	return d.finish(d.title(), pageWidth, d.y+margin/2)
}

func (d *drawing) comparing() bool { return len(d.Runs) > 1 }

func (d *drawing) colour(run int) string {
	if !d.comparing() {
		return palette[1]
	}
	return palette[run]
}

func (d *drawing) title() string {
	var names []string
	for _, run := range d.Runs {
		names = append(names, run.Name)
	}
	switch {
	case d.comparing():
		return fit(strings.Join(names[1:], ", ")+" against "+names[0], titleRoom)
	case names[0] == "":
		return "The pod network"
	}
	return fit(names[0], titleRoom)
}

func (d *drawing) addHeading() {
	d.write("heading", margin, d.y+10, d.title())
	d.y += 40
	for i, run := range d.Runs {
		x := margin
		if d.comparing() {
			d.Boxes = append(d.Boxes, box{Fill: d.colour(i), X: x, Y: d.y - 6, Width: 18, Height: 12, Radius: 2})
			d.write("strong", x+26, d.y, fit(run.Name, nameRoom))
			x += 26 + d.namesWidth()
		}
		facts := []string{fit(run.Client.Name, nameRoom) + " to " + fit(run.Server.Name, nameRoom), run.Method(), run.Started.Format("2006-01-02")}
		if mtu := d.MTU(i); mtu != "" {
			facts = append([]string{"MTU " + fit(mtu, nameRoom)}, facts...)
		}
		d.write("quiet", x, d.y, strings.Join(facts, " · "))
		d.y += lineHeight
	}
}

// namesWidth is generous, since the viewer chooses the face.
func (d *drawing) namesWidth() (most pixels) {
	for _, run := range d.Runs {
		most = max(most, pixels(8*len(fit(run.Name, nameRoom))+16))
	}
	return min(most, 9*nameRoom+16)
}

func (d *drawing) addNotes() {
	d.addRule()
	key := "Bars are means, and whiskers and ± their 95% intervals."
	if d.comparing() {
		key += " A change has its interval in brackets, and is bold if that leaves out zero."
	}
	for _, note := range append(append([]string{key}, d.Notes...), d.Machines()...) {
		d.write("quiet small", margin, d.y, fit(note, lineRoom))
		d.y += lineHeight - 2
	}
}

func (d *drawing) addRule() {
	d.Rules = append(d.Rules, line{"rule", margin, d.y + 2, pageWidth - margin, d.y + 2})
	d.y += 24
}
