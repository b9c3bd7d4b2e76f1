package report

// Metric is a quantity that a Test yields.
type Metric string

const (
	Throughput   Metric = "throughput"
	PacketRate   Metric = "packetRate"
	Loss         Metric = "loss"
	RoundTrip    Metric = "roundTrip"
	RoundTripP99 Metric = "roundTripP99"
	ClientCPU    Metric = "clientCPU"
	ServerCPU    Metric = "serverCPU"
	ClientMemory Metric = "clientMemory"
	ServerMemory Metric = "serverMemory"
)

var units = map[Metric]string{
	Throughput: "Gbit/s", PacketRate: "kpacket/s", Loss: "%", RoundTrip: "µs", RoundTripP99: "µs",
	ClientCPU: "%", ServerCPU: "%", ClientMemory: "MiB", ServerMemory: "MiB",
}

// Unit is that of the Metric's values.
func (m Metric) Unit() string { return units[m] }

// OwnMetrics are about the traffic. The first is the Test's headline, and Idle has none.
func (t Test) OwnMetrics() []Metric {
	return map[Test][]Metric{TCP: {Throughput}, UDP: {Throughput, PacketRate, Loss}, Latency: {RoundTrip, RoundTripP99}}[t]
}

// Metrics adds those about the nodes.
func (t Test) Metrics() []Metric {
	return append(t.OwnMetrics(), ClientCPU, ServerCPU, ClientMemory, ServerMemory)
}
