package bench

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/common/expfmt"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const metricsPort = "9606"

// probeCounts are sums over the segment lists of every agent.
type probeCounts struct{ sent, missed, failures float64 }

// probeCounter follows the agents' counters.
type probeCounter struct {
	lab  *lab.Lab
	last map[string]float64
}

// addNews adds by how much the counters have grown since the last call.
func (c *probeCounter) addNews(ctx context.Context, counts *probeCounts) error {
	sums := map[string]*float64{
		"sixlane_segment_list_probes_total":        &counts.sent,
		"sixlane_segment_list_probes_missed_total": &counts.missed,
		"sixlane_segment_list_failures_total":      &counts.failures,
	}
	now := map[string]float64{}
	for _, node := range c.lab.Topology.WithRole(topology.Node) {
		if err := scrape(ctx, c.lab, node.Name, func(name, series string, value float64) {
			if sum := sums[name]; sum != nil {
				if now[series] = value; value >= c.last[series] { // else it is a new list's, under an old name
					value -= c.last[series]
				}
				*sum += value
			}
		}); err != nil {
			return fmt.Errorf("reading the metrics of %s: %w", node.Name, err)
		}
	}
	c.last = now
	return nil
}

func scrape(ctx context.Context, l *lab.Lab, node string, counter func(name, series string, value float64)) error {
	client := http.Client{Timeout: podPatience, Transport: &http.Transport{
		DisableKeepAlives: true, DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return l.Dial(ctx, node, network, address)
		},
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://[::1]:"+metricsPort+"/metrics", nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	families, err := new(expfmt.TextParser).TextToMetricFamilies(response.Body)
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			counter(name, fmt.Sprint(node, name, metric.GetLabel()), metric.GetCounter().GetValue())
		}
	}
	return err
}
