package kube

import (
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"sixlane.dev/sixlane/internal/plan"
)

const (
	// eventLifetime is under the hour for which the API server keeps an Event.
	eventLifetime = 50 * time.Minute
	// eventBurst bounds what one report costs the API server, when thousands of objects pass a limit at once.
	eventBurst = 10
)

// Events tells objects' owners of their problems. It is not safe for concurrent use.
type Events struct {
	conn   *connection
	source corev1.EventSource
	// sent has when each notice that still holds was last sent.
	sent map[plan.Notice]time.Time
}

// Events returns those of a component, on a node or on none.
func (c *connection) Events(component, node string) *Events {
	return &Events{conn: c, source: corev1.EventSource{Component: component, Host: node}}
}

// Send makes an Event of each notice that has none.
func (e *Events) Send(ctx context.Context, notices []plan.Notice) {
	sent, next, room := e.sent, map[plan.Notice]time.Time{}, eventBurst
	for _, notice := range notices {
		if next[notice] = sent[notice]; time.Since(sent[notice]) < eventLifetime || room == 0 {
			continue
		}
		room--
		// A namespace that is being deleted takes no more Events.
		if err := e.warn(ctx, notice); err != nil && !errors.Is(err, ErrStale) {
			slog.Warn("making an Event; will try again", "about", notice.About.Key(), "error", err)
			continue
		}
		next[notice] = time.Now()
	}
	e.sent = next
}

// warn makes an Event. It returns ErrStale if the object's namespace is going.
func (e *Events) warn(ctx context.Context, notice plan.Notice) error {
	about, now := notice.About, metav1.Now()
	err := e.conn.Save(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: about.Namespace, GenerateName: "sixlane-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.APIVersion, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, UID: types.UID(about.UID),
		},
		Type: corev1.EventTypeWarning, Reason: notice.Reason, Message: notice.Message,
		Source: e.source, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return ErrStale
	}
	return err
}
