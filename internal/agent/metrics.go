package agent

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"sixlane.dev/sixlane/internal/metrics"
	"sixlane.dev/sixlane/internal/plan"
)

// scrapeTimeout is all that a slow client may take, to ask or to listen.
const scrapeTimeout = 10 * time.Second

// serveMetrics only warns of a port that is taken, and keeps trying: pods matter more.
func (a *agent) serveMetrics(ctx context.Context, port uint16) error {
	if port == 0 {
		return nil
	}
	server := &http.Server{Handler: metrics.Handler(a.probed, a.prober.Read), ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	note := func(err error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.metricsErr = err
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf(":%d", port))
		if note(err); err == nil {
			if err := server.Serve(listener); ctx.Err() == nil {
				note(err)
			}
		}
	}, recheckInterval)
	return ctx.Err()
}

func (a *agent) probed() ([]plan.ProbedList, []plan.ProbedLink) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.result == nil {
		return nil, nil
	}
	return a.result.ProbedLists, a.result.ProbedLinks
}
