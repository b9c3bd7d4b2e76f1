package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// LongestMessage keeps a condition readable, and within the API's limit.
const LongestMessage = 2000

// NodeConditions returns a node's Ready and Degraded conditions, as successors of the previous ones.
func NodeConditions(previous []metav1.Condition, problem *Problem, warnings []*Problem, now time.Time) []metav1.Condition {
	ready := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonForwarding, Message: "the node carries pod traffic"}
	if problem != nil {
		ready = metav1.Condition{Status: metav1.ConditionFalse, Reason: problem.Reason, Message: problem.Message}
	}
	degraded := metav1.Condition{Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonHealthy}
	if len(warnings) > 0 {
		var messages []string
		for _, warning := range warnings {
			messages = append(messages, warning.Message)
		}
		degraded = metav1.Condition{Status: metav1.ConditionTrue, Reason: warnings[0].Reason, Message: strings.Join(messages, "; ")}
	}
	ready.Type, degraded.Type = v1alpha1.ConditionReady, v1alpha1.ConditionDegraded
	return WithConditions(previous, now, ready, degraded)
}

// WithConditions returns the previous conditions with some set anew. One whose status stays keeps its time.
func WithConditions(previous []metav1.Condition, now time.Time, conditions ...metav1.Condition) []metav1.Condition {
	next := slices.Clone(previous)
	for _, condition := range conditions {
		condition.LastTransitionTime = metav1.NewTime(now.Truncate(time.Second)) // as the API server will store it
		condition.Message = fmt.Sprintf("%.*s", LongestMessage, condition.Message)
		meta.SetStatusCondition(&next, condition)
	}
	return next
}
