package injector

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/bgp"
)

// delivery is what one peer has to do with a request.
type delivery struct {
	PeerReport
	advertised, withdrawn []route
}

// changed picks from a peer's routes, before and after a change, those of the subjects that it touched.
func (d *draft) changed(peer Peer, before, after []route) (advertised, withdrawn []route) {
	touched := func(r route) bool {
		_, touched := d.touched[*r.subject]
		return touched && r.to.overlaps(d.scope) && d.scope.reaches(peer)
	}
	for _, r := range after {
		if touched(r) {
			advertised = append(advertised, r)
		}
	}
	for _, r := range before {
		if !touched(r) {
			continue
		}
		// A route may stay for other router IDs, and yet be gone from those in scope.
		if next, found := findRoute(after, r.PolicyKey); !found || *next.subject != *r.subject || !next.to.overlaps(d.scope) {
			withdrawn = append(withdrawn, r.narrowed(d.scope))
		}
	}
	return advertised, withdrawn
}

// narrowed keeps only the route targets in scope.
func (r route) narrowed(scope audience) route {
	if scope.RouterIDs {
		policy := *r.Policy
		policy.Headends = r.to.intersect(scope).routeTargets()
		r.Policy = &policy
	}
	return r
}

// within picks the routes that some of the headends in scope have.
func within(scope audience, routes []route) []route {
	return slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return !r.to.overlaps(scope) })
}

// row is a RouteReport before it is spelt out, which most of a large table's never are.
type row struct {
	route
	action Action
	// peers are indexes of deliveries, in order.
	peers []int
}

func newReport(deliveries []delivery, warnings []string, limit int) Report {
	report := Report{Routes: []RouteReport{}, Warnings: append([]string{}, warnings...)}
	for _, d := range deliveries {
		if count := len(d.advertised) + len(d.withdrawn); d.Reason == "" {
			d.Sent = count
		} else {
			d.Waiting = count
		}
		report.Peers = append(report.Peers, d.PeerReport)
	}
	advertised := gather(Advertise, deliveries, func(d delivery) []route { return d.advertised })
	withdrawn := gather(Withdraw, deliveries, func(d delivery) []route { return d.withdrawn })
	report.Advertised, report.Withdrawn = len(advertised), len(withdrawn)
	rows := slices.Concat(advertised, withdrawn)
	if limit > 0 {
		rows = rows[:min(limit, len(rows))]
	}
	for _, r := range rows {
		report.Routes = append(report.Routes, r.report(deliveries))
	}
	return report
}

// gather makes one row of a route that several peers have.
func gather(action Action, deliveries []delivery, routes func(delivery) []route) []row {
	type identity struct {
		path          *path
		distinguisher uint32
	}
	var rows []row
	places := map[identity]int{}
	for peer, d := range deliveries {
		for _, r := range routes(d) {
			place, seen := places[identity{r.path, r.Distinguisher}]
			if !seen {
				place, rows = len(rows), append(rows, row{route: r, action: action})
				places[identity{r.path, r.Distinguisher}] = place
			}
			rows[place].peers = append(rows[place].peers, peer)
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(a.Compare(b.PolicyKey), cmp.Compare(a.peers[0], b.peers[0])) })
	return rows
}

func (r row) report(deliveries []delivery) RouteReport {
	report := RouteReport{
		Action: r.action, PolicyKey: r.PolicyKey, SRPolicy: r.subject.SRPolicy, Path: r.PathName, Preference: r.Preference,
		BindingSID: r.BindingSID, SegmentLists: segmentLists(r.Lists), RouteTargets: r.Headends, NoAdvertise: r.NoAdvertise,
		Sent: []string{}, NotSent: []Omission{},
	}
	for peer, d := range deliveries {
		switch _, addressed := slices.BinarySearch(r.peers, peer); {
		case !addressed:
			report.NotSent = append(report.NotSent, Omission{d.Name, NotAddressed})
		case d.Reason != "":
			report.NotSent = append(report.NotSent, Omission{d.Name, d.Reason})
		default:
			report.Sent = append(report.Sent, d.Name)
		}
	}
	return report
}

func segmentLists(lists []bgp.List) []SegmentList {
	reports := make([]SegmentList, len(lists))
	for i, list := range lists {
		reports[i] = SegmentList{list.Weight, make([]netip.Addr, len(list.Segments))}
		for j, segment := range list.Segments {
			reports[i].Segments[j] = segment.SID
		}
	}
	return reports
}

// strays warns of routes that no report shows, because their peer has been removed or renamed.
func (t table) strays(peers roster) (warnings []string) {
	routes := map[string]int{}
	for _, offers := range t {
		for _, offered := range offers {
			if offered.To.AllBut || offered.To.RouterIDs {
				continue
			}
			for _, name := range offered.To.Names {
				routes[name] += len(offered.Paths)
			}
		}
	}
	for _, peer := range peers {
		delete(routes, peer.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		warnings = append(warnings, fmt.Sprintf("%s is no longer a peer; routes kept for it: %d", name, routes[name]))
	}
	return warnings
}
