package netmap

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func hop(name string, color int64, replicas int) Hop {
	h := Hop{Name: name, Color: color}
	for i := range replicas {
		h.Replicas = append(h.Replicas, Replica{Pod: fmt.Sprintf("%s-%d", name, i), Node: fmt.Sprint("worker", i%3+1), State: v1alpha1.ReplicaReady})
	}
	return h
}

func chains() []Chain {
	intranet := Chain{
		Name: "default/intranet", Payload: v1alpha1.PayloadIP, Ready: true,
		Clients: []Client{{Pod: "default/client", Interface: "eth2", Node: "worker1", Hop: "firewall"}, {Pod: "shop/web", Interface: "chain1", Node: "worker2", Hop: "gateway"}},
		Hops:    []Hop{hop("firewall", 0, 3), hop("ids", 100, 0), hop("gateway", 100, 1)},
	}
	intranet.Hops[0].Replicas[2].State, intranet.Hops[1].Bypassed = v1alpha1.ReplicaDraining, true
	intranet.Hops[1].Lane, intranet.Hops[2].Lane = "video", "video"
	long := Chain{
		Name: "default/long", Payload: v1alpha1.PayloadEthernet, Reason: v1alpha1.ReasonEmptyHop, Message: "hop f0 has no ready replica",
		Clients: []Client{{Gate: true, Node: "worker1", Hop: "f0"}},
	}
	for i := range v1alpha1.MaxHops - 1 {
		long.Hops = append(long.Hops, hop(fmt.Sprint("f", i), int64(i%2*7), i%11))
	}
	long.Hops = append(long.Hops, Hop{Name: "abroad", Remote: []v1alpha1.PublishedSID{{SID: "5f00:0:2001:fd3a::", Via: "fd00:0:1::11"}}})
	return []Chain{intranet, long}
}

func attribute(e element, name string) string {
	if i := slices.IndexFunc(e.Attributes, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attributes[i].Value
	}
	return ""
}

func TestAChainsCardsFitThePageAndKeepApart(t *testing.T) {
	all, classes := parse(t, Map{Chains: chains()}), map[string]int{}
	measure := func(e element, name string) float64 {
		n, err := strconv.ParseFloat(attribute(e, name), 64)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	var cards []box
	for _, e := range all {
		if class := attribute(e, "class"); slices.Contains([]string{"card", "card clients", "card bypassed", "card empty"}, class) {
			frame := e.Children[0]
			right, bottom := measure(frame, "x")+measure(frame, "width"), measure(frame, "y")+measure(frame, "height")
			b := box{width: measure(frame, "width"), height: measure(frame, "height")}
			b.centre = point{X: right - b.width/2, Y: bottom - b.height/2}
			if slices.ContainsFunc(cards, b.overlaps) || right+margin > measure(all[0], "width") || bottom+margin > measure(all[0], "height") {
				t.Errorf("%v overlaps another card, or leaves the page", b)
			}
			cards, classes[class] = append(cards, b), classes[class]+1
		}
	}
	if len(cards) != 4+17 || classes["card clients"] != 2 || classes["card bypassed"] != 1 || classes["card empty"] != 2 {
		t.Errorf("the cards are %v", classes)
	}
}

func TestAStretchHasTheInkOfItsLane(t *testing.T) {
	m := backbone(2)
	m.Lanes[0].Color, m.Lanes[1].Color, m.Chains = 50, 100, chains()[:1]
	var strokes []string
	for _, e := range parse(t, m) {
		if attribute(e, "class") == "stretch" {
			strokes = append(strokes, attribute(e, "stroke"))
		}
	}
	if want := []string{keyColour, palette[1], palette[1]}; !slices.Equal(strokes, want) {
		t.Errorf("got %v, want %v", strokes, want)
	}
}
