package netmap

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
)

// element is one of an SVG document. Text gets into a document only through it, and so through encoding/xml.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func tag(name string, children ...element) element {
	return element{XMLName: xml.Name{Local: name}, Children: children}
}

func (e element) with(name, value string) element {
	e.Attributes = append(e.Attributes, xml.Attr{Name: xml.Name{Local: name}, Value: value})
	return e
}

func (e element) saying(text string) element {
	e.Text = visible(text)
	return e
}

func (e element) at(p point) element { return e.with("x", number(p.X)).with("y", number(p.Y)) }

func (e element) moved(to point, scale float64) element {
	return e.with("transform", fmt.Sprintf("translate(%s) scale(%.3f)", coordinates(to), scale))
}

func number(n float64) string { return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64) }

func coordinates(p point) string { return number(p.X) + " " + number(p.Y) }

func group(class string, children ...element) element {
	return tag("g", children...).with("class", class)
}

func tooltip(text string) element { return tag("title").saying(text) }

func rectangle(b box, radius float64) element {
	return tag("rect").at(b.corner()).with("width", number(b.width)).with("height", number(b.height)).with("rx", number(radius))
}

// write centres a line of text on the height of a point. Not every viewer knows dominant-baseline.
func (f font) write(p point, text string) element {
	return tag("text").at(point{X: p.X, Y: p.Y + 0.33*float64(f)}).saying(text)
}

func polyline(class string, points ...point) element {
	data := "M" + coordinates(points[0])
	for _, p := range points[1:] {
		data += "L" + coordinates(p)
	}
	return tag("path").with("class", class).with("d", data)
}

func curve(class string, a arc) element {
	if a.bow == 0 {
		return polyline(class, a.chord.a, a.chord.b)
	}
	control := arc{a.chord, 2 * a.bow}.at(0.5)
	return tag("path").with("class", class).with("d", "M"+coordinates(a.chord.a)+"Q"+coordinates(control)+" "+coordinates(a.chord.b))
}
