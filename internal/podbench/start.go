package podbench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/internal/podbench/peer"
	"sixlane.dev/sixlane/internal/version"
)

// obstacleGrace is for how long an obstacle may last that often clears by itself, such as a namespace so new that it
// has no service account, or a node that another pod is leaving.
const obstacleGrace = 5 * time.Second

// obstacle keeps a pod from running. With no cause, the pod is merely slow.
type obstacle struct {
	cause string
	final bool
}

// start returns when the end's program has answered.
func (b *bench) start(ctx context.Context, e *end) error {
	err := b.awaitPod(ctx, e)
	if err == nil {
		e.line = b.dial(context.WithoutCancel(ctx), e.pod)
		var reply peer.Reply
		reply, err = b.ask(ctx, e, peer.Request{}, patience)
		e.machine = reply.Machine
	}
	if err != nil && (errors.Is(err, errProtocol) || e.pod != nil && blamesImage(stateOf(e.pod))) {
		return fmt.Errorf("%w\nthe pods need the image of Sixlane %s, which `make dist` builds: push it to a registry, and name it with --image", err, version.Version)
	}
	return err
}

// blamesImage is true if a container that has yet to answer could not be pulled, or has no such program as ours.
func blamesImage(state corev1.ContainerState) bool {
	return state.Terminated != nil || state.Waiting != nil && slices.Contains(pullFailures, state.Waiting.Reason)
}

func (b *bench) awaitPod(ctx context.Context, e *end) error {
	deadline, lastClear := time.Now().Add(b.Timeout), time.Now()
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (running bool, err error) {
		if e.pod, err = b.podOf(ctx, e); err != nil {
			return false, err
		} else if e.pod != nil && stateOf(e.pod).Running != nil && len(e.pod.Status.PodIPs) > 0 {
			return true, nil
		}
		found, err := b.obstacleTo(ctx, e)
		switch late := time.Now().After(deadline); {
		case err != nil:
			return false, err
		case found.cause == "" && late:
			return false, fmt.Errorf("it is not running after %s; a slow pull of the image needs a longer --timeout", b.Timeout)
		case found.cause == "":
			lastClear = time.Now()
		case found.final || late || time.Since(lastClear) > obstacleGrace:
			return false, errors.New(found.cause)
		}
		return false, nil
	})
}

// podOf returns nil if there is none.
func (b *bench) podOf(ctx context.Context, e *end) (*corev1.Pod, error) {
	var pods corev1.PodList
	if err := b.API.List(ctx, &pods, client.InNamespace(b.Namespace), client.MatchingLabels(b.labels(e))); err != nil || len(pods.Items) == 0 {
		return nil, err
	}
	return &pods.Items[0], nil
}

func (b *bench) obstacleTo(ctx context.Context, e *end) (obstacle, error) {
	if e.pod == nil {
		return b.warningAbout(ctx, e.job, "FailedCreate", "its pod was refused")
	} else if found := b.obstacleIn(e.pod); found.cause != "" {
		return found, nil
	}
	// The event stays when the kubelet's next try has worked.
	if slices.ContainsFunc(e.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
	}) {
		return obstacle{}, nil
	}
	return b.warningAbout(ctx, e.pod, "FailedCreatePodSandBox", "its pod got no network")
}

// warningAbout finds what only an event tells.
func (b *bench) warningAbout(ctx context.Context, object client.Object, reason, meaning string) (obstacle, error) {
	var events corev1.EventList
	err := b.API.List(ctx, &events, client.InNamespace(b.Namespace), client.MatchingFields{"involvedObject.name": object.GetName(), "reason": reason})
	if err != nil || len(events.Items) == 0 {
		return obstacle{}, err
	}
	return obstacle{cause: meaning + ": " + events.Items[len(events.Items)-1].Message}, nil
}

var pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}

func (b *bench) obstacleIn(pod *corev1.Pod) obstacle {
	switch state := stateOf(pod); {
	case pod.DeletionTimestamp != nil:
		return obstacle{"its pod was deleted", true}
	case state.Terminated != nil:
		cause := fmt.Sprintf("it exited with code %d (%s): %s", state.Terminated.ExitCode, state.Terminated.Reason, strings.TrimSpace(state.Terminated.Message))
		return obstacle{strings.TrimSuffix(cause, ": "), true}
	case pod.Status.Phase == corev1.PodFailed:
		return obstacle{pod.Status.Reason + ": " + pod.Status.Message, true}
	case state.Waiting != nil && slices.Contains(pullFailures, state.Waiting.Reason):
		return obstacle{fmt.Sprintf("the image %s cannot be pulled: %s", b.Image, state.Waiting.Message), true}
	case state.Waiting != nil && state.Waiting.Message != "":
		return obstacle{cause: state.Waiting.Reason + ": " + state.Waiting.Message}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return obstacle{cause: "it cannot be scheduled: " + condition.Message}
		}
	}
	return obstacle{}
}

func stateOf(pod *corev1.Pod) corev1.ContainerState {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName {
			return status.State
		}
	}
	return corev1.ContainerState{}
}
