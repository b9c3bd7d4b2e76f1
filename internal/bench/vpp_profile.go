package bench

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// These follow a test's name. A node's name may follow clocks in turn.
	clocks, clocksBetween, perVector = "-clocks", "-clocks-between-drivers", "-vector"
	clocksUnit                       = "clocks/pkt"
)

// nodeWork is a line of `show runtime`.
type nodeWork struct{ calls, packets, clocks float64 }

// Each interface has two nodes of its own, which are added up by driver.
var (
	memifNode  = regexp.MustCompile(`^(?:memif\d+/0|` + uplink + `)-(output|tx)$`)
	packetNode = regexp.MustCompile(`^host-.*-(output|tx)$`)
	driverNode = regexp.MustCompile(`^(memif|af-packet)-(input|tx)$`)
)

// profile has a run of its own, since VPP's clocks go on while it is suspended.
func (b *vppBenchmark) profile(e *vppEntrant, test vppTest) error {
	var runtime string
	var carried int
	v := e.vpps[0]
	if err := e.awake(func() (err error) {
		if err := v.tell("clear runtime"); err != nil {
			return err
		}
		if carried, err = e.carry(b.Duration); err != nil {
			return err
		}
		runtime, err = v.ask("show runtime")
		return err
	}); err != nil {
		return err
	}

	nodes, packets := parseRuntime(runtime), float64(carried)
	maps.DeleteFunc(nodes, func(_ string, work nodeWork) bool { return work.packets < packets }) // those saw only VPP's own chatter
	for _, claimed := range v.nodes {
		if _, passed := nodes[claimed]; !passed {
			return fmt.Errorf("the packets should pass %s, and passed %v", claimed, slices.Sorted(maps.Keys(nodes)))
		}
	}
	var all, between nodeWork
	for name, work := range nodes {
		b.record(e.rig, test.name+clocks+"-"+name, clocksUnit, work.clocks/packets)
		if all.add(work); !driverNode.MatchString(name) {
			between.add(work)
		}
	}
	b.record(e.rig, test.name+clocks, clocksUnit, all.clocks/packets)
	b.record(e.rig, test.name+clocksBetween, clocksUnit, between.clocks/packets)
	b.record(e.rig, test.name+perVector, "pkt/call", between.packets/between.calls)
	return nil
}

func (w *nodeWork) add(more nodeWork) {
	w.calls, w.packets, w.clocks = w.calls+more.calls, w.packets+more.packets, w.clocks+more.clocks
}

// parseRuntime reads the lines that end in calls, vectors, suspends, clocks per vector and vectors per call.
func parseRuntime(text string) map[string]nodeWork {
	const columns = 5
	nodes := map[string]nodeWork{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		var numbers []float64
		for _, field := range fields[max(len(fields)-columns, 0):] {
			if number, err := strconv.ParseFloat(field, 64); err == nil {
				numbers = append(numbers, number)
			}
		}
		if len(numbers) == columns {
			name := packetNode.ReplaceAllString(memifNode.ReplaceAllString(fields[0], "memif-$1"), "af-packet-$1")
			work := nodes[name]
			work.add(nodeWork{numbers[0], numbers[1], numbers[1] * numbers[3]})
			nodes[name] = work
		}
	}
	return nodes
}
