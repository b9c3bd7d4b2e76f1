package bench

import (
	"errors"
	"io"
	"slices"
	"time"
)

const (
	testTCP = "tcp"
	testPPS = "pps"
	testRTT = "rtt"
	testUDP = "udp"

	testServiceTCP     = "service-tcp"
	testServicePPS     = "service-pps"
	testServiceConnect = "service-connect"

	testHeadendTCP = "headend-tcp"
	testHeadendPPS = "headend-pps"
)

// trafficTest is one kind of traffic between a rig's pods.
type trafficTest struct {
	name, unit string
	open       func(*rig) (load, error)
	// usesGSO says that packets larger than the MTU must reach the router, unless offloads are off.
	usesGSO bool
	in      trafficCase
	// among names the variants of a test that has its own. The other tests are for all that need no case of their own.
	among []string
}

// The kinds of traffic, of which the cases make their tests.
var (
	tcp        = trafficTest{name: testTCP, unit: "Gbit/CPU-s", open: openTCP, usesGSO: true}
	udp        = trafficTest{name: testUDP, unit: "Gbit/CPU-s", open: openUDP}
	pps        = trafficTest{name: testPPS, unit: "Mpkt/CPU-s", open: openPPS}
	rtt        = trafficTest{name: testRTT, unit: "us", open: openRTT}
	connect    = trafficTest{unit: "kconn/CPU-s", open: openServiceConnect}
	headendTCP = trafficTest{unit: tcp.unit, open: openHeadendTCP, usesGSO: true}
	headendPPS = trafficTest{unit: pps.unit, open: openHeadendPPS}
)

const gigabitsPerByte, millions, thousands = 8e-9, 1e-6, 1e-3

func (t trafficTest) as(name string, in trafficCase, among ...string) trafficTest {
	t.name, t.in, t.among = name, in, among
	return t
}

func (t trafficTest) isFor(v variant) bool {
	if t.among == nil {
		return v.serving == serving{} && v.path == nil && !v.sameSubnetOnly && !v.bigTCP
	}
	return slices.Contains(t.among, v.name)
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

// flow is a stream, or datagrams.
type flow interface {
	// send returns how much receive must wait for.
	send() (int, error)
	receive(sent int) error
	io.Closer
}

func openFlows[F flow](count int, open func() (F, error)) ([]F, io.Closer, error) {
	flows, opened := make([]F, count), &closers{}
	for i := range flows {
		var err error
		if flows[i], err = open(); err != nil {
			return nil, nil, errors.Join(err, opened.Close())
		}
		opened.add(flows[i])
	}
	return flows, opened, nil
}

// carryAll sends on every flow before it receives on any, so that all are in flight at once.
func carryAll[F flow](flows []F) func() (int, error) {
	sent := make([]int, len(flows))
	return func() (total int, err error) {
		for i, f := range flows {
			if sent[i], err = f.send(); err != nil {
				return 0, err
			}
		}
		for i, f := range flows {
			if err := f.receive(sent[i]); err != nil {
				return 0, err
			}
			total += sent[i]
		}
		return total, nil
	}
}

func openTCP(r *rig) (load, error) {
	streams, opened, err := openFlows(r.streams(), r.openStream)
	checkLoss := func() (err error) {
		for _, s := range streams {
			err = errors.Join(err, s.checkLoss())
		}
		return err
	}
	return load{measure: perCPUSecond(carryAll(streams), gigabitsPerByte), checkLoss: checkLoss, Closer: opened}, err
}

func openPPS(r *rig) (load, error) { return datagramRate(r, batchSize, payloadSize, millions) }

// openUDP fills the pods' MTU.
func openUDP(r *rig) (load, error) {
	size := r.podMTU - udpHeaders
	return datagramRate(r, gsoBytes/size, size, float64(size)*gigabitsPerByte)
}

// datagramRate shares a batch out among the streams.
func datagramRate(r *rig, batch, size int, scale float64) (load, error) {
	flows, opened, err := openFlows(r.streams(), func() (*datagrams, error) { return r.openDatagrams(max(batch/r.streams(), 1), size) })
	return load{measure: perCPUSecond(carryAll(flows), scale), Closer: opened}, err
}

func openRTT(r *rig) (load, error) {
	d, err := r.openDatagrams(1, payloadSize)
	if err != nil {
		return load{}, err
	}
	return load{measure: medianMicroseconds(d.roundTrip), Closer: d}, nil
}

func openServiceConnect(r *rig) (load, error) {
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
