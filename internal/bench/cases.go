package bench

import "slices"

const (
	standardMTU = 1500
	jumboMTU    = 9000
	manyStreams = 16
	// backboneRouters stand in a line, and each can be a waypoint.
	backboneRouters = 4
)

// conditions are what all the variants of a case have in common, baselines included. The zero value is what the bare
// names mean: one router between two subnets, an MTU of 1500, offloads on, one stream, and no Service or NetworkPolicy.
type conditions struct {
	jumbo bool
	// sameSubnet has a switch in the router's place, and backbone has backboneRouters.
	sameSubnet, backbone bool
	noOffloads           bool
	parallel             bool
	// policed sends the traffic to a Service, between pods that a NetworkPolicy isolates.
	policed bool
	// headendAlone has no waypoint do its work.
	headendAlone bool
}

func (c conditions) underlayMTU() int {
	if c.jumbo {
		return jumboMTU
	}
	return standardMTU
}

func (c conditions) streams() int {
	if c.parallel {
		return manyStreams
	}
	return 1
}

// trafficCase is one set of conditions. Its variants are built, and take their turns, together.
type trafficCase struct {
	name, title string
	conditions
	// thinning divides the rounds, to keep the whole run short.
	thinning int
}

var (
	baseCase       = trafficCase{"base", "Pod to pod", conditions{}, 1}
	headendCase    = trafficCase{"headend", "The headend alone", conditions{headendAlone: true}, 1}
	waypointsCase  = trafficCase{"waypoints", "Across four routers", conditions{backbone: true}, 4}
	sameSubnetCase = trafficCase{"same-subnet", "In one subnet", conditions{sameSubnet: true}, 4}
	jumboCase      = trafficCase{"mtu9000", "An MTU of 9000", conditions{jumbo: true}, 4}
	streamsCase    = trafficCase{"16-streams", "16 streams", conditions{parallel: true}, 4}
	noOffloadsCase = trafficCase{"no-offloads", "Offloads off", conditions{noOffloads: true}, 4}
	policedCase    = trafficCase{"policed", "A Service and a NetworkPolicy", conditions{policed: true}, 4}
	bigTCPCase     = trafficCase{"big-gso", "BIG TCP", conditions{}, 4}
	servicesCase   = trafficCase{"services", "Services against kube-proxy", conditions{}, 2}
)

// overlays take part in every case that only changes the conditions.
var overlays = []string{variantRouted, variantVXLAN, variantSRv6, variantRoutable, variantIPIP, variantOurVXLAN, variantOurVXLAN6, variantNone}

// trafficTests are in the order of their cases. Services come last: all namespaces share conntrack's hash table, which
// their connections fill.
var trafficTests = slices.Concat(
	[]trafficTest{
		tcp.as(testTCP, baseCase), pps.as(testPPS, baseCase), rtt.as(testRTT, baseCase),
		udp.as(testUDP, baseCase, variantRouted, variantVXLAN, variantSRv6, variantRoutable, variantIPIP),
		headendTCP.as(testHeadendTCP, headendCase, headends...), headendPPS.as(testHeadendPPS, headendCase, headends...),
	},
	waypointsCase.tests([]string{
		variantRouted, variantVXLAN, variantNoWaypoints, variantTwoPlain, variantTwoCompressed, variantPlain, variantCompressed,
	}, tcp, pps, rtt),
	sameSubnetCase.tests(slices.Concat(overlays, []string{
		variantSRv6 + crossSubnet, variantIPIP + crossSubnet, variantOurVXLAN + crossSubnet, variantFlannelVXLAN, variantFlannelHostGW,
	}), tcp, pps, rtt),
	jumboCase.tests(overlays, tcp, udp),
	streamsCase.tests(overlays, tcp, pps),
	noOffloadsCase.tests(overlays, tcp, pps),
	policedCase.tests(overlays, tcp, pps, rtt),
	bigTCPCase.tests([]string{variantRouted, variantRoutedBig, variantSRv6, variantSRv6Big}, tcp),
	[]trafficTest{
		tcp.as(testServiceTCP, servicesCase, variantDirect, variantService),
		pps.as(testServicePPS, servicesCase, variantDirect, variantService, variantOneOfEach, variantManyOfEach),
		connect.as(testServiceConnect, servicesCase,
			variantDirect, variantService, variantProxied, variantRoutedProxied, variantOneOfEach, variantManyOfEach),
	},
)

var headends = []string{variantNoWaypoints, variantPlain, variantCompressed, variantLane}

// tests puts the case's name in each test's. Ratios are taken within a test, and so between equal conditions.
func (c trafficCase) tests(among []string, kinds ...trafficTest) (tests []trafficTest) {
	for _, kind := range kinds {
		tests = append(tests, kind.as(kind.name+"-"+c.name, c, among...))
	}
	return tests
}

func casesOf(tests []trafficTest) (cases []trafficCase) {
	for _, test := range tests {
		cases = append(cases, test.in)
	}
	return slices.Compact(cases)
}

func (c trafficCase) own(tests []trafficTest) []trafficTest {
	return slices.DeleteFunc(slices.Clone(tests), func(test trafficTest) bool { return test.in != c })
}
