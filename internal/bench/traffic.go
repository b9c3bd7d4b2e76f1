package bench

import (
	"io"
	"time"
)

const (
	testTCP = "tcp"
	testPPS = "pps"
	testRTT = "rtt"
)

// trafficTest is one kind of traffic between a rig's pods.
type trafficTest struct {
	name, unit string
	open       func(client, server pod) (load, error)
	// usesGSO says that packets larger than the MTU must reach the router, as they do while offloads work.
	usesGSO bool
}

var trafficTests = []trafficTest{
	{name: testTCP, unit: "Gbit/CPU-s", open: openTCP, usesGSO: true},
	{name: testPPS, unit: "Mpkt/CPU-s", open: openPPS},
	{name: testRTT, unit: "us", open: openRTT},
}

// load is a test's traffic on one rig. One thread drives both ends, so no figure includes a wake-up.
type load struct {
	// measure runs the traffic for about that long, and for one exchange at least. It returns the test's figure.
	measure func(*cpuClock, time.Duration) (float64, error)
	// checkLoss is nil where a lost packet fails measure.
	checkLoss func() error
	io.Closer
}

func openTCP(client, server pod) (load, error) {
	const gigabitsPerByte = 8e-9
	s, err := openStream(client, server)
	if err != nil {
		return load{}, err
	}
	return load{measure: perCPUSecond(s.carry, gigabitsPerByte), checkLoss: s.checkLoss, Closer: s}, nil
}

func openPPS(client, server pod) (load, error) {
	const millions = 1e-6
	d, err := openDatagrams(client, server)
	if err != nil {
		return load{}, err
	}
	return load{measure: perCPUSecond(d.carry, millions), Closer: d}, nil
}

func openRTT(client, server pod) (load, error) {
	d, err := openDatagrams(client, server)
	if err != nil {
		return load{}, err
	}
	return load{measure: medianMicroseconds(d.roundTrip), Closer: d}, nil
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
