package chart

import "fmt"

// Ratios are figures over a baseline's, as `sixlane-lab bench` has them.
type Ratios struct {
	Title, Note string
	Groups      []Group
}

// Group has a bar for each of its rows in each of its panels, which stand side by side.
type Group struct {
	Title  string
	Rows   []Row
	Panels []Panel
}

// Row is what a bar measures. A Reference is drawn in grey.
type Row struct {
	Name      string
	Reference bool
}

// Panel is one test. It has the ratios by their rows' names, and may lack some.
type Panel struct {
	Title  string
	Ratios map[string]Ratio
}

// Ratio has its interval.
type Ratio struct{ Value, Low, High float64 }

const panelsLeft, ratioWidth pixels = 200, 56

// SVG returns a picture that needs no other file.
func (r Ratios) SVG() ([]byte, error) {
	const fewestColumns = 3
	columns := fewestColumns
	for _, group := range r.Groups {
		columns = max(columns, len(group.Panels))
	}
	d := drawing{y: margin}
	d.write("heading", margin, d.y+10, r.Title)
	d.write("quiet", margin, d.y+40, r.Note)
	d.y += 40 + lineHeight
	for _, group := range r.Groups {
		d.addGroup(group, (pageWidth-margin-panelsLeft)/pixels(columns))
	}
	return d.finish(r.Title, pageWidth, d.y+margin/2)
}

func (d *drawing) addGroup(group Group, panelWidth pixels) {
	d.addRule()
	d.write("section", margin, d.y, group.Title)
	top := d.y + rowHeight
	for i, panel := range group.Panels {
		d.y = top
		d.addPanel(panel, group.Rows, scale{left: panelsLeft + pixels(i)*panelWidth, width: panelWidth - ratioWidth, top: 1})
	}
	d.y = top + rowHeight
	for _, row := range group.Rows {
		d.write("", margin, d.y, row.Name)
		d.y += rowHeight
	}
}

// addPanel starts its bars at 0, and rules a line at 1.
func (d *drawing) addPanel(panel Panel, rows []Row, plot scale) {
	for _, ratio := range panel.Ratios {
		plot.top = max(plot.top, ratio.High)
	}
	d.write("quiet small", plot.left, d.y, panel.Title)
	top := d.y + rowHeight/2
	for _, row := range rows {
		d.y += rowHeight
		ratio, measured := panel.Ratios[row.Name]
		if !measured {
			continue
		}
		fill := palette[1]
		if row.Reference {
			fill = palette[0]
		}
		d.Boxes = append(d.Boxes, box{Fill: fill, X: plot.left, Y: d.y - barHeight/2, Width: plot.at(ratio.Value) - plot.left, Height: barHeight, Radius: 2})
		if low, high, serif := plot.at(ratio.Low), plot.at(ratio.High), barHeight/4; low < high {
			d.Whiskers = append(d.Whiskers, line{"whisker", low, d.y, high, d.y},
				line{"whisker", low, d.y - serif, low, d.y + serif}, line{"whisker", high, d.y - serif, high, d.y + serif})
		}
		d.write("", plot.left+plot.width+8, d.y, fmt.Sprintf("%.2f", ratio.Value))
	}
	d.Rules = append(d.Rules, line{"rule", plot.at(1), top, plot.at(1), d.y + rowHeight/2})
}
