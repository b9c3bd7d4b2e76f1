package chart

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

//go:embed style.css
var styleSheet string

// canvas is an SVG document, drawn in the order of its fields. Text gets into it only through encoding/xml.
type canvas struct {
	XMLName  xml.Name `xml:"http://www.w3.org/2000/svg svg"`
	Role     string   `xml:"role,attr"`
	ViewBox  string   `xml:"viewBox,attr"`
	Width    pixels   `xml:"width,attr"`
	Height   pixels   `xml:"height,attr"`
	Title    string   `xml:"title"`
	Style    string   `xml:"style"`
	Paper    box      `xml:"rect"`
	Rules    []line   `xml:"g>line"`
	Boxes    []box    `xml:"g>rect"`
	Whiskers []line   `xml:"line"`
	Texts    []text   `xml:"text"`
}

type pixels float64

func (p pixels) MarshalText() ([]byte, error) {
	return []byte(strings.TrimSuffix(strconv.FormatFloat(float64(p), 'f', 1, 64), ".0")), nil
}

type box struct {
	Class  string `xml:"class,attr,omitempty"`
	Fill   string `xml:"fill,attr,omitempty"`
	X      pixels `xml:"x,attr"`
	Y      pixels `xml:"y,attr"`
	Width  pixels `xml:"width,attr"`
	Height pixels `xml:"height,attr"`
	Radius pixels `xml:"rx,attr"`
}

type line struct {
	Class string `xml:"class,attr"`
	X1    pixels `xml:"x1,attr"`
	Y1    pixels `xml:"y1,attr"`
	X2    pixels `xml:"x2,attr"`
	Y2    pixels `xml:"y2,attr"`
}

type text struct {
	Class string `xml:"class,attr,omitempty"`
	X     pixels `xml:"x,attr"`
	Y     pixels `xml:"y,attr"`
	Words string `xml:",chardata"`
}

// write centres a line of text on a height. Not every viewer knows dominant-baseline.
func (c *canvas) write(class string, x, y pixels, words string) {
	c.Texts = append(c.Texts, text{class, x, y + 4.5, words})
}

func (c *canvas) finish(title string, width, height pixels) ([]byte, error) {
	c.Role, c.Title, c.Style = "img", title, strings.Join(strings.Fields(styleSheet), " ")
	c.Width, c.Height, c.ViewBox = width, height, fmt.Sprintf("0 0 %g %g", width, height)
	c.Paper = box{Class: "paper", X: 0.5, Y: 0.5, Width: width - 1, Height: height - 1, Radius: 12}
	document, err := xml.MarshalIndent(c, "", " ")
	return append(document, '\n'), err
}

// fit makes others' words safe to show in a room of so many letters. It spells out what XML forbids or a viewer would
// act on, and cuts off the rest.
func fit(words string, room int) string {
	var out strings.Builder
	for _, r := range words {
		shown := string(r)
		if !unicode.IsGraphic(r) {
			shown = strings.Trim(strconv.QuoteRuneToASCII(r), "'")
		}
		if room -= len([]rune(shown)); width.LookupRune(r).Kind() == width.EastAsianWide {
			room--
		}
		if room < 0 {
			return out.String() + "…"
		}
		out.WriteString(shown)
	}
	return out.String()
}
