package netmap

import (
	"bytes"
	"encoding/xml"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/proptest"
)

var pictures = flag.String("pictures", "", "write the gallery's pictures to this folder")

// parse returns every element of a Map's picture.
func parse(t *testing.T, m Map) []element {
	text, err := m.SVG()
	if err != nil {
		t.Fatal(err)
	}
	all := make([]element, 1)
	if err := xml.Unmarshal(text, &all[0]); err != nil || bytes.Contains(text, []byte("NaN")) {
		t.Fatalf("%v in\n%s", err, text)
	}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Children...)
	}
	return all
}

// onMap counts the elements of a class, those of the legend apart.
func onMap(m Map, class string) (n int) {
	for all := compose(m).draw(); len(all) > 0; all = append(all[1:], all[0].Children...) {
		if slices.Contains(all[0].Attributes, xml.Attr{Name: xml.Name{Local: "class"}, Value: class}) {
			n++
		}
	}
	return n
}

func TestTheGalleryIsTidy(t *testing.T) {
	for name, m := range gallery() {
		first, err := m.SVG()
		if second, _ := m.SVG(); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%s: two pictures differ, or %v", name, err)
		}
		if *pictures != "" {
			if err := os.WriteFile(filepath.Join(*pictures, name+".svg"), first, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		s := compose(m)
		var places []point
		var edges []edge
		var boxes []box
		for _, router := range s.stations {
			places, boxes = append(places, router.centre), append(boxes, router.box)
		}
		for _, track := range s.tracks {
			edges = append(edges, track.edge)
		}
		for _, l := range s.labels {
			boxes = append(boxes, l.box)
		}
		if n := tangles(places, edges); n > 0 {
			t.Errorf("%s has %d crossings", name, n)
		}
		for i, b := range boxes {
			if slices.ContainsFunc(boxes[:i], b.overlaps) {
				t.Errorf("%s: %v overlaps another box", name, b)
			}
		}
		if labelled := len(s.labels) - onMap(m, "label nodes"); labelled != len(m.Links) {
			t.Errorf("%s: %d of %d links have a label", name, labelled, len(m.Links))
		}
	}
}

func TestWhatIsDrawn(t *testing.T) {
	oneWay := backbone(1)
	back := oneWay.Lanes[0].Routes[1].Paths
	back[0].State, back[1].State = back[1].State, back[0].State
	invalid := network(3, "1-2 2-9 3-3")
	invalid.Routers[2].Name = "r1"
	for name, test := range map[string]struct {
		m    Map
		want map[string]int
	}{
		"both ways once":     {backbone(1), map[string]int{"Active": 3, "Standby": 3, "Dead": 0, "arrow": 0, "cross": 0, "label nodes": 2, "label slow": 0}},
		"a failed link":      {broken(1), map[string]int{"Active": 3, "Standby": 0, "Dead": 3, "cross": 1, "link broken": 1, "label failed": 1}},
		"ways that differ":   {oneWay, map[string]int{"Active": 6, "arrow": 6}},
		"a delayed link":     {gallery()["delayed"], map[string]int{"label slow": 1, "label delay": 9}},
		"invalid, in part":   {invalid, map[string]int{"router": 2, "link": 1}},
		"too many to colour": {backbone(9), map[string]int{"strand": onMap(backbone(8), "strand")}},
	} {
		for class, want := range test.want {
			if got := onMap(test.m, class); got != want {
				t.Errorf("%s: got %d of %s, want %d", name, got, class, want)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	var texts []string
	for _, e := range parse(t, hostile()) {
		if !slices.Contains([]string{"svg", "title", "style", "g", "rect", "path", "text"}, e.XMLName.Local) {
			t.Errorf("there is a <%s>", e.XMLName.Local)
		}
		for _, attribute := range e.Attributes {
			if strings.HasPrefix(attribute.Name.Local, "on") || strings.ContainsAny(attribute.Value, `<>"'&`) {
				t.Errorf("there is an attribute %v", attribute)
			}
		}
		if len(e.Children) == 0 && strings.ContainsFunc(e.Text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("%q has a control character", e.Text)
		}
		texts = append(texts, e.Text)
	}
	for _, want := range []string{hostileNames[0], hostileNames[1], `a\x00\x1b[2J\u202e\ufffe\n`, hostileNames[3], hostileNames[4], hostileNames[5]} {
		if !slices.Contains(texts, want+", "+want) {
			t.Errorf("no tooltip has %q in full", want)
		}
	}
}

func TestAnyGraphIsDrawnWithItsRoutersApart(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		n, links := rapid.IntRange(0, 20).Draw(t, "routers"), ""
		for range rapid.IntRange(0, 2*n).Draw(t, "links") {
			links += fmt.Sprintf(" %d-%d", rapid.IntRange(1, n+1).Draw(t, "a"), rapid.IntRange(1, n+1).Draw(t, "b"))
		}
		s := compose(network(n, links))
		if bounds := s.bounds(); math.IsNaN(bounds.width + bounds.height) {
			t.Fatal("something has no place")
		}
		routers := s.stations
		for i, router := range routers {
			if slices.ContainsFunc(routers[:i], func(other station) bool { return other.overlaps(router.box) }) {
				t.Fatalf("%s overlaps another", router.Name)
			}
		}
	})
}

func TestTripsJoinOnlyWaysThatAgree(t *testing.T) {
	l := lane("video", south, north)
	l.Routes[1].Paths[0].Measurement = v1alpha1.Measurement{Liveness: v1alpha1.LivenessUp, RoundTrip: micros(900), LossPercent: 2}
	if trips := l.Trips(); len(trips) != 1 || !trips[0].BothWays || trips[0].Paths[0].Measurement != l.Routes[1].Paths[0].Measurement {
		t.Errorf("got %+v, want one trip with the worse measurement", trips)
	}
	l.Routes[1].Paths[1].Liveness = v1alpha1.LivenessDown
	if trips := l.Trips(); len(trips) != 2 || trips[0].BothWays || trips[0].Paths[0].LossPercent != 0 {
		t.Errorf("got %+v, want the two routes as they are", trips)
	}
}

func BenchmarkSVG(b *testing.B) {
	star := ""
	for i := range 499 {
		star += fmt.Sprintf(" 1-%d", i+2)
	}
	for name, m := range map[string]Map{"8": backbone(3), "60": mesh(10, 6), "500": mesh(25, 20), "500-star": network(500, star), "2000": mesh(50, 40)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := m.SVG(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestALinkCrossedBothWaysIsLeftByBothEnds(t *testing.T) {
	spur := track{Link: Link{A: "r1", B: "r2"}}
	if got := spur.leftBy([]string{"r3", "r2", "r1", "r2", "r7"}); !sameSet(got, []string{"r1", "r2"}) {
		t.Errorf("it is left by %v", got)
	}
}

func TestLanesWithNoPathMakeRoom(t *testing.T) {
	drawn := backbone(1).Lanes[0]
	if got := choose([]Lane{{Name: "a"}, {Name: "b"}, drawn}, 2); len(got) != 2 || got[0].Name != "a" || got[1].Name != drawn.Name {
		t.Errorf("got %+v", got)
	}
}
