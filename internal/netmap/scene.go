package netmap

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Sizes, in pixels.
const (
	// pitch is from the middle of one line to that of the next beside it.
	pitch      = 6.0
	routerSize = 44.0
	// freeLength is how much of a link shows between its routers, and shortLength the same on a large map.
	freeLength   = 135.0
	shortLength  = 90.0
	maxNameWidth = 150.0
)

// scene is a Map with a place for everything.
type scene struct {
	stations []station
	tracks   []track
	labels   []label
	// lanes are those that are drawn, each in the palette's colour of its index.
	lanes []Lane
}

// station is a router in its place.
type station struct {
	Router
	box
	caption string
}

// track is a link in its place, with the Lanes that run beside it.
type track struct {
	Link
	// edge runs as the first strand travels, so that a Lane keeps to one side of its links.
	edge
	arc
	strands []strand
	// parallel says that another link joins the same routers.
	parallel bool
}

// strand is a Lane's line along one link.
type strand struct {
	lane int
	role Role
	// leaves has the routers from which paths of that role cross the link.
	leaves []string
}

// offset puts the i-th strand to the left of its link, or if negative to the right. The link runs in their middle.
func (t track) offset(i int) float64 {
	place := (len(t.strands)+1)/2 - i
	if place <= 0 {
		place--
	}
	return float64(place) * pitch
}

// breadth is how far the track's lines reach from the link, on the side that has more.
func (t track) breadth() float64 { return float64((len(t.strands)+1)/2)*pitch + 2 }

func compose(m Map) scene {
	s := scene{lanes: choose(m.Lanes, len(palette))}
	index := map[string]int{}
	for _, router := range m.Routers {
		if _, repeated := index[router.Name]; !repeated {
			index[router.Name] = len(s.stations)
			s.stations = append(s.stations, station{Router: router, caption: routerFont.shorten(router.Name, maxNameWidth)})
		}
	}
	for _, link := range m.Links {
		a, knownA := index[link.A]
		b, knownB := index[link.B]
		if knownA && knownB && a != b {
			s.tracks = append(s.tracks, track{Link: link, edge: edge{a, b}})
		}
	}
	if len(s.stations) > 0 {
		s.addStrands()
		s.place()
		s.addLabels()
	}
	return s
}

// choose leaves out first the Lanes that have no line to draw.
func choose(lanes []Lane, most int) []Lane {
	lanes = slices.Clone(lanes)
	for i := len(lanes) - 1; i >= 0 && len(lanes) > most; i-- {
		if !slices.ContainsFunc(lanes[i].Routes, func(route v1alpha1.LaneRoute) bool { return len(route.Paths) > 0 }) {
			lanes = slices.Delete(lanes, i, i+1)
		}
	}
	return lanes[:min(len(lanes), most)]
}

func (s *scene) addStrands() {
	byName := map[string]*track{}
	for i := range s.tracks {
		byName[s.tracks[i].Name] = &s.tracks[i]
	}
	for i, lane := range s.lanes {
		for _, route := range lane.Routes {
			for _, path := range route.Paths {
				for _, name := range path.Links {
					if t := byName[name]; t != nil {
						t.carry(strand{i, RoleOf(path), t.leftBy(path.Routers)})
					}
				}
			}
		}
	}
	for i, t := range s.tracks {
		if len(t.strands) > 0 && t.strands[0].leaves[0] == t.B {
			s.tracks[i].edge = edge{t.b, t.a}
		}
	}
}

// leftBy returns the ends from which a path crosses the link, or both if that is on another of its ECMP branches.
func (t track) leftBy(routers []string) (ends []string) {
	for i := 1; i < len(routers); i++ {
		if from, to := routers[i-1], routers[i]; from == t.A && to == t.B || from == t.B && to == t.A {
			ends = append(ends, from)
		}
	}
	if ends == nil {
		return []string{t.A, t.B}
	}
	return ends
}

// carry keeps one strand for each Lane. It is called Lane by Lane.
func (t *track) carry(added strand) {
	switch last := len(t.strands) - 1; {
	case last < 0 || t.strands[last].lane != added.lane:
		t.strands = append(t.strands, added)
	case added.role < t.strands[last].role:
		t.strands[last] = added
	case added.role == t.strands[last].role:
		t.strands[last].leaves = append(t.strands[last].leaves, added.leaves...)
	}
}

func (s *scene) place() {
	bundles, breadth := map[edge][]*track{}, 0.0
	for i, t := range s.tracks {
		ends := edge{min(t.a, t.b), max(t.a, t.b)}
		bundles[ends], breadth = append(bundles[ends], &s.tracks[i]), max(breadth, t.breadth())
	}
	edges := slices.SortedFunc(maps.Keys(bundles), func(x, y edge) int { return cmp.Or(x.a-y.a, x.b-y.b) })

	// A router is large enough to hide the ends of the lines.
	size, widest := max(routerSize, 2*breadth+8), 0.0
	boxes := make([]box, len(s.stations))
	for i, router := range s.stations {
		boxes[i] = box{width: max(size, routerFont.width(router.caption)+22), height: size}
		widest = max(widest, boxes[i].width)
	}
	length := freeLength
	if len(boxes) > maxSnapped {
		length = shortLength
	}
	for i, place := range layOut(len(boxes), edges) {
		boxes[i].centre = r2.Scale(length+widest+breadth, place)
	}
	spread(boxes, routerSize)
	for i := range boxes {
		s.stations[i].box = boxes[i]
	}

	for _, bundle := range bundles {
		for i, t := range bundle {
			t.chord, t.parallel = segment{boxes[t.a].centre, boxes[t.b].centre}, len(bundle) > 1
			t.bow = (float64(len(bundle)-1)/2 - float64(i)) * (2*breadth + 22)
			if t.a > t.b {
				t.bow = -t.bow
			}
		}
	}
}

func (s scene) bounds() box {
	if len(s.stations) == 0 {
		return box{}
	}
	bounds := s.stations[0].box
	for _, router := range s.stations {
		bounds = bounds.union(router.box)
	}
	for _, t := range s.tracks {
		bounds = bounds.union(box{centre: t.at(0.5)}.grown(t.breadth()))
	}
	for _, l := range s.labels {
		bounds = bounds.union(l.box)
	}
	return bounds
}
