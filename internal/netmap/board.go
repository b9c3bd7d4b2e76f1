package netmap

import "math"

// board knows what is drawn already.
type board struct {
	boxes   []box
	strokes []stroke
}

// choose returns the first of the places that is least in the way, and whether it keeps off every box.
func (b board) choose(places []box) (best box, free bool) {
	area := places[0]
	for _, place := range places {
		area = area.union(place)
	}
	var near board
	for _, other := range b.boxes {
		if area.grown(2).overlaps(other) {
			near.boxes = append(near.boxes, other)
		}
	}
	for _, line := range b.strokes {
		if area.touches(line) {
			near.strokes = append(near.strokes, line)
		}
	}
	// To hide one box is worse than to lie across every line.
	boxCost, least := len(near.strokes)+1, math.MaxInt
	for _, place := range places {
		cost := 0
		for _, other := range near.boxes {
			if place.grown(2).overlaps(other) {
				cost += boxCost
			}
		}
		for _, line := range near.strokes {
			if place.touches(line) {
				cost++
			}
		}
		if cost < least {
			best, least = place, cost
		}
	}
	return best, least < boxCost
}

// roomierSide is 1 for a link's left, or -1 for its right. Inside a triangle, a label could be any of three links'.
func (b board) roomierSide(t track) float64 {
	enough := distance(t.chord.a, t.chord.b) / 3
	room := func(side float64) float64 {
		spot, nearest := shifted(t.at(0.5), t.chord.left(), side*enough), enough-1
		for _, line := range b.strokes {
			nearest = min(nearest, line.distanceTo(spot))
		}
		return nearest
	}
	if difference := room(1) - room(-1); difference != 0 {
		return math.Copysign(1, difference)
	}
	// With room on both sides, labels go above.
	return math.Copysign(1, -t.chord.left().Y)
}
