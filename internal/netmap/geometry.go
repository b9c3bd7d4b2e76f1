package netmap

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// point has its y pointing down, as in SVG.
type point = r2.Vec

func between(a, b point, t float64) point { return r2.Add(a, r2.Scale(t, r2.Sub(b, a))) }

func shifted(p, direction point, by float64) point { return r2.Add(p, r2.Scale(by, direction)) }

func distance(a, b point) float64 { return math.Sqrt(r2.Norm2(r2.Sub(a, b))) }

type segment struct{ a, b point }

// left is the unit vector to the left of one who goes from a to b.
func (s segment) left() point { return r2.Unit(point{X: s.b.Y - s.a.Y, Y: s.a.X - s.b.X}) }

// separates is true if p and q are on different sides of the segment's line.
func (s segment) separates(p, q point) bool {
	along := r2.Sub(s.b, s.a)
	return r2.Cross(along, r2.Sub(p, s.a))*r2.Cross(along, r2.Sub(q, s.a)) < 0
}

func (s segment) crosses(other segment) bool {
	return s.separates(other.a, other.b) && other.separates(s.a, s.b)
}

func (s segment) distanceTo(p point) float64 {
	along := r2.Sub(s.b, s.a)
	t := r2.Dot(r2.Sub(p, s.a), along) / r2.Norm2(along)
	return distance(p, between(s.a, s.b, min(max(t, 0), 1)))
}

func (s segment) bounds() box {
	return box{between(s.a, s.b, 0.5), math.Abs(s.b.X - s.a.X), math.Abs(s.b.Y - s.a.Y)}
}

// box is a rectangle round a centre.
type box struct {
	centre        point
	width, height float64
}

func (b box) corner() point { return point{X: b.centre.X - b.width/2, Y: b.centre.Y - b.height/2} }

func (b box) grown(margin float64) box { return box{b.centre, b.width + 2*margin, b.height + 2*margin} }

// reach is how far the box extends from its centre along a unit vector.
func (b box) reach(direction point) float64 {
	return (b.width*math.Abs(direction.X) + b.height*math.Abs(direction.Y)) / 2
}

// overlap is how far two boxes reach into each other on each axis. They are apart unless both are positive.
func (b box) overlap(other box) point {
	return point{
		X: (b.width+other.width)/2 - math.Abs(b.centre.X-other.centre.X),
		Y: (b.height+other.height)/2 - math.Abs(b.centre.Y-other.centre.Y),
	}
}

func (b box) overlaps(other box) bool {
	depth := b.overlap(other)
	return depth.X > 0 && depth.Y > 0
}

// stroke is a segment that reaches so far to either side.
type stroke struct {
	segment
	breadth float64
}

func (b box) touches(s stroke) bool {
	return b.overlaps(s.bounds().grown(s.breadth)) && math.Abs(r2.Dot(r2.Sub(b.centre, s.a), s.left())) < b.reach(s.left())+s.breadth
}

func (b box) union(other box) box {
	p, q := b.corner(), other.corner()
	low := point{X: min(p.X, q.X), Y: min(p.Y, q.Y)}
	high := point{X: max(p.X+b.width, q.X+other.width), Y: max(p.Y+b.height, q.Y+other.height)}
	return segment{low, high}.bounds()
}

// arc is a chord whose middle is bowed to the left, as a parabola.
type arc struct {
	chord segment
	bow   float64
}

func (a arc) at(t float64) point {
	return shifted(between(a.chord.a, a.chord.b, t), a.chord.left(), 4*t*(1-t)*a.bow)
}

// beside returns the arc that runs so far to the left of this one.
func (a arc) beside(offset float64) arc {
	left := a.chord.left()
	return arc{segment{shifted(a.chord.a, left, offset), shifted(a.chord.b, left, offset)}, a.bow}
}

// pieces is near enough to the arc to keep labels off it.
func (a arc) pieces() []segment {
	if a.bow == 0 {
		return []segment{a.chord}
	}
	return []segment{{a.at(0), a.at(0.25)}, {a.at(0.25), a.at(0.5)}, {a.at(0.5), a.at(0.75)}, {a.at(0.75), a.at(1)}}
}
