package podbench

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
)

type permission = authorizationv1.ResourceAttributes

func (b *bench) permissions() []permission {
	needed := []permission{
		{Verb: "create", Group: "batch", Resource: "jobs"},
		{Verb: "delete", Group: "batch", Resource: "jobs"},
		{Verb: "list", Resource: "pods"},
		{Verb: "create", Resource: "pods", Subresource: "attach"},
		{Verb: "list", Resource: "events"},
	}
	if b.needsService() {
		needed = append(needed, permission{Verb: "create", Resource: "services"}, permission{Verb: "delete", Resource: "services"})
	}
	return needed
}

// checkPermissions asks first, so that nothing is made that could not be removed, and all that is missing is named at once.
func (b *bench) checkPermissions(ctx context.Context) error {
	var missing []string
	for _, needed := range b.permissions() {
		needed.Namespace = b.Namespace
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &needed}}
		if err := b.API.Create(ctx, review); err != nil {
			return fmt.Errorf("asking the cluster for your permissions: %w", err)
		} else if !review.Status.Allowed {
			missing = append(missing, needed.Verb+" "+strings.TrimSuffix(needed.Resource+"/"+needed.Subresource, "/"))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("in namespace %s you may not %s; the ClusterRole edit allows all that is needed", b.Namespace, strings.Join(missing, ", "))
	}
	return nil
}
