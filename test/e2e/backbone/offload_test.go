package backbone

import (
	"fmt"
	"testing"
)

func TestBulkTCPUnderEveryOffload(t *testing.T) { newBed(t).expectBulkTCP(t, shortest, viaR5, longest) }

func (b bed) expectBulkTCP(t *testing.T, routes ...route) {
	for _, r := range routes {
		t.Run(fmt.Sprint(len(r.waypoints), " waypoints"), func(t *testing.T) {
			steer(t, r)
			b.crossing().ExpectBulkTCP(t)
		})
	}
}

func TestUDPSegmentation(t *testing.T) {
	b := newBed(t)
	steer(t, longest)
	b.crossing().ExpectUDPSegments(t)
}
