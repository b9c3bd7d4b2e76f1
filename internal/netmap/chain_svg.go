package netmap

import (
	"fmt"
	"slices"
)

const (
	drawnChains  = 12
	drawnMembers = 8

	cardPadding  = 12.0
	cardHeader   = 50.0
	minCardWidth = 130.0
	memberHeight = 19.0
	maxTextWidth = 200.0
	arrowLength  = 56.0
	cardRowGap   = 16.0
)

// card is a Stage with a size, and the arrow that leads to it.
type card struct {
	Stage
	// rows have a name and a place each.
	rows          [][2]string
	captions      []string
	lead          float64
	width, height float64
}

func cardOf(stage Stage) card {
	c := card{Stage: stage}
	for _, member := range stage.Members[:min(len(stage.Members), drawnMembers)] {
		c.rows = append(c.rows, [2]string{labelFont.shorten(member.Name, maxTextWidth), labelFont.shorten(member.Where(), maxTextWidth)})
	}
	if more := len(stage.Members) - len(c.rows); more > 0 {
		c.rows = append(c.rows, [2]string{fmt.Sprintf("and %d more", more)})
	}
	c.Title = routerFont.shorten(c.Title, maxTextWidth)
	inner := max(routerFont.width(c.Title), labelFont.width(c.State))
	for _, row := range c.rows {
		inner = max(inner, labelFont.width(row[0])+columnGap+labelFont.width(row[1]))
	}
	c.width, c.height = max(minCardWidth, inner+2*cardPadding), cardHeader
	if len(c.rows) > 0 {
		c.height += float64(len(c.rows))*memberHeight + cardPadding
	}
	if stage.Hop != nil {
		c.lead = arrowLength
		for _, phrase := range stage.Hop.Colour() {
			caption := labelFont.shorten(phrase, maxNameWidth)
			c.captions, c.lead = append(c.captions, caption), max(c.lead, labelFont.width(caption)+2*cardPadding)
		}
	}
	return c
}

// draw starts at the top left corner of the arrow's room.
func (c card) draw(at point, stroke string) (elements []element) {
	left, class := at.X+c.lead, "card"
	switch {
	case c.Hop == nil:
		class += " clients"
	case c.Hop.Bypassed:
		class += " bypassed"
	case c.Drops:
		class += " empty"
	}
	if c.Hop != nil {
		y := at.Y + cardHeader/2
		line, tip := "Active", point{X: left - 5, Y: y}
		if c.Hop.Color == 0 {
			line = "arrow"
		}
		stretch := group("stretch", polyline(line, point{X: at.X + 5, Y: y}, tip),
			polyline("arrow", point{X: tip.X - 8, Y: y - 6}, tip, point{X: tip.X - 8, Y: y + 6}))
		elements = append(elements, stretch.with("stroke", stroke))
		for i, caption := range c.captions {
			elements = append(elements, group("label", labelFont.write(point{X: at.X + c.lead/2, Y: y - 15 + 31*float64(i)}, caption)))
		}
	}
	x := left + cardPadding
	drawn := group(class, rectangle(box{point{X: left + c.width/2, Y: at.Y + c.height/2}, c.width, c.height}, 8),
		group("name", routerFont.write(point{X: x, Y: at.Y + 17}, c.Title)), group("state", labelFont.write(point{X: x, Y: at.Y + 36}, c.State)))
	if len(c.rows) > 0 {
		drawn.Children = append(drawn.Children, polyline("rule", point{X: left + 1, Y: at.Y + cardHeader}, point{X: left + c.width - 1, Y: at.Y + cardHeader}))
	}
	for i, row := range c.rows {
		y := at.Y + cardHeader + cardPadding/2 + (float64(i)+0.5)*memberHeight
		member := group("member", labelFont.write(point{X: x, Y: y}, row[0]), group("place", labelFont.write(point{X: left + c.width - cardPadding, Y: y}, row[1])))
		if i < drawnMembers {
			member.Children = append(member.Children, tooltip(c.Members[i].Name+": "+c.Members[i].Where()))
		}
		drawn.Children = append(drawn.Children, member)
	}
	return append(elements, drawn)
}

// chainsWidth is what the longest chain needs, as far as a screen has room. A longer one goes on in another row.
func chainsWidth(chains []Chain) (widest float64) {
	for _, chain := range chains[:min(len(chains), drawnChains)] {
		width := 0.0
		for _, stage := range chain.Stages() {
			c := cardOf(stage)
			width += c.lead + c.width
		}
		widest = max(widest, min(width+1, screenWidth))
	}
	return widest
}

// inks are the colours that have a place in the palette, those of the drawn Lanes first.
type inks []int64

func (known *inks) of(color int64) string {
	if color != 0 && !slices.Contains(*known, color) {
		*known = append(*known, color)
	}
	if i := slices.Index(*known, color); i >= 0 && i < len(palette) {
		return palette[i]
	}
	return keyColour
}

func (s *sheet) addChains(chains []Chain, lanes []Lane) {
	var known inks
	for _, lane := range lanes {
		known = append(known, lane.Color)
	}
	for _, chain := range chains[:min(len(chains), drawnChains)] {
		if s.height > 0 {
			s.addRule()
		}
		s.addTitle(chain.Name, "ServiceChain, "+chain.Summary())
		if !chain.Ready {
			s.addParagraph("fault", 0, chain.Reason+": "+chain.Message)
		}
		s.addCards(chain.Stages(), &known)
	}
	if len(chains) > drawnChains {
		s.addParagraph("quiet", 0, fmt.Sprintf("and %d more, not drawn: name the ServiceChains that you want to see", len(chains)-drawnChains))
	}
}

func (s *sheet) addCards(stages []Stage, known *inks) {
	at := point{Y: s.height + cardPadding}
	for _, stage := range stages {
		c, stroke := cardOf(stage), ""
		if at.X+c.lead+c.width > s.width {
			at = point{Y: s.height + cardRowGap}
		}
		if stage.Hop != nil {
			stroke = known.of(stage.Hop.Color)
		}
		s.add(c.draw(at, stroke)...)
		at.X, s.height = at.X+c.lead+c.width, max(s.height, at.Y+c.height)
	}
	s.height += cardPadding
}
