package agent

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/plan"
)

const (
	// eventLifetime is under the hour for which the API server keeps an Event.
	eventLifetime = 50 * time.Minute
	// eventBurst bounds what one report costs the API server, when thousands of objects pass a limit at once.
	eventBurst = 10
)

// eventLog has when each notice that still holds was last sent.
type eventLog map[plan.Notice]time.Time

// send makes an Event of each notice that has none, and returns the log's successor.
func (sent eventLog) send(ctx context.Context, view *kube.NodeView, notices []plan.Notice) eventLog {
	next, room := eventLog{}, eventBurst
	for _, notice := range notices {
		if next[notice] = sent[notice]; time.Since(sent[notice]) < eventLifetime || room == 0 {
			continue
		}
		room--
		// A namespace that is being deleted takes no more Events.
		if err := view.Warn(ctx, notice); err != nil && !errors.Is(err, kube.ErrStale) {
			slog.Warn("making an Event; will try again", "about", notice.About.Key(), "error", err)
			continue
		}
		next[notice] = time.Now()
	}
	return next
}
