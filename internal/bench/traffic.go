package bench

import (
	"io"
	"slices"
	"time"
)

const (
	testTCP = "tcp"
	testPPS = "pps"
	testRTT = "rtt"

	testServiceTCP     = "service-tcp"
	testServicePPS     = "service-pps"
	testServiceConnect = "service-connect"

	testHeadendPPS = "headend-pps"
)

// trafficTest is one kind of traffic between a rig's pods.
type trafficTest struct {
	name, unit string
	open       func(*rig) (load, error)
	// usesGSO says that packets larger than the MTU must reach the router, as they do while offloads work.
	usesGSO bool
	// among names the variants of a test that has its own. The other tests are for all the rest.
	among []string
}

func (t trafficTest) isFor(v variant) bool {
	if t.among == nil {
		return v.serving == serving{} && v.headend == nil
	}
	return slices.Contains(t.among, v.name)
}

var trafficTests = []trafficTest{
	{name: testTCP, unit: "Gbit/CPU-s", open: openTCP, usesGSO: true},
	{name: testPPS, unit: "Mpkt/CPU-s", open: openPPS},
	{name: testRTT, unit: "us", open: openRTT},
	{name: testServiceTCP, unit: "Gbit/CPU-s", open: openServiceTCP, usesGSO: true, among: []string{variantDirect, variantService}},
	{name: testServicePPS, unit: "Mpkt/CPU-s", open: openServicePPS, among: []string{variantDirect, variantService, variantOneOfEach, variantManyOfEach}},
	{name: testServiceConnect, unit: "kconn/CPU-s", open: openServiceConnect, among: []string{
		variantDirect, variantService, variantProxied, variantRoutedProxied, variantOneOfEach, variantManyOfEach,
	}},
	{name: testHeadendPPS, unit: "Mpkt/CPU-s", open: openHeadendPPS, among: []string{variantNoWaypoints, variantPlain, variantCompressed, variantLane}},
}

// load is a test's traffic on one rig. One thread drives both ends, so no figure includes a wake-up.
type load struct {
	// measure runs the traffic for about that long, and for one exchange at least. It returns the test's figure.
	measure func(*cpuClock, time.Duration) (float64, error)
	// checkLoss is nil where a lost packet fails measure.
	checkLoss func() error
	// audit, if there is one, is called after the last turn.
	audit func() error
	io.Closer
}

func openTCP(r *rig) (load, error)        { return throughput(openStream(r.client(), r.server())) }
func openServiceTCP(r *rig) (load, error) { return throughput(openServiceStream(r)) }
func openPPS(r *rig) (load, error)        { return packetRate(openDatagrams(r.client(), r.server())) }
func openServicePPS(r *rig) (load, error) { return packetRate(openServiceDatagrams(r)) }

func throughput(s *stream, err error) (load, error) {
	const gigabitsPerByte = 8e-9
	if err != nil {
		return load{}, err
	}
	return load{measure: perCPUSecond(s.carry, gigabitsPerByte), checkLoss: s.checkLoss, Closer: s}, nil
}

func packetRate(d *datagrams, err error) (load, error) {
	const millions = 1e-6
	if err != nil {
		return load{}, err
	}
	return load{measure: perCPUSecond(d.carry, millions), Closer: d}, nil
}

func openRTT(r *rig) (load, error) {
	d, err := openDatagrams(r.client(), r.server())
	if err != nil {
		return load{}, err
	}
	return load{measure: medianMicroseconds(d.roundTrip), Closer: d}, nil
}

func openServiceConnect(r *rig) (load, error) {
	const thousands = 1e-3
	c, err := openConnections(r)
	if err != nil {
		return load{}, err
	}
	rate := perCPUSecond(c.carry, thousands)
	measure := func(clock *cpuClock, length time.Duration) (figure float64, err error) {
		err = r.client().visit(func() (err error) { figure, err = rate(clock, length); return err })
		return figure, err
	}
	return load{measure: measure, audit: c.audit, Closer: c}, nil
}

func perCPUSecond(carry func() (int, error), scale float64) func(*cpuClock, time.Duration) (float64, error) {
	return func(clock *cpuClock, length time.Duration) (float64, error) {
		before, err := clock.read()
		if err != nil {
			return 0, err
		}
		carried := 0
		for start := time.Now(); carried == 0 || time.Since(start) < length; {
			n, err := carry()
			if err != nil {
				return 0, err
			}
			carried += n
		}
		after, err := clock.read()
		return scale * float64(carried) / (after - before).Seconds(), err
	}
}

func medianMicroseconds(exchange func() error) func(*cpuClock, time.Duration) (float64, error) {
	var times []float64 // kept, so that measuring makes no garbage
	return func(_ *cpuClock, length time.Duration) (float64, error) {
		times = times[:0]
		start := time.Now()
		for last := time.Duration(0); len(times) == 0 || last < length; {
			if err := exchange(); err != nil {
				return 0, err
			}
			now := time.Since(start)
			times, last = append(times, float64(now-last)/float64(time.Microsecond)), now
		}
		return median(times), nil
	}
}
