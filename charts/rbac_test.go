package charts_test

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

// A kind that is added to the API must not be forgotten in the roles of those who keep and clear its status.
func TestEveryStatusIsKeptByTheControllerAndClearedOnUninstall(t *testing.T) {
	type definition struct {
		Spec struct {
			Names    struct{ Plural string }
			Versions []struct{ Subresources struct{ Status *struct{} } }
		}
	}
	manifest := mustRender(t, "")
	roles := objects[rbacv1.ClusterRole](t, manifest, "ClusterRole")
	may := func(name, verb, resource string) bool {
		role := roles[slices.IndexFunc(roles, func(role rbacv1.ClusterRole) bool { return role.Name == name })]
		return slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Verbs, verb) && slices.Contains(rule.Resources, resource)
		})
	}
	for _, crd := range objects[definition](t, manifest, "CustomResourceDefinition") {
		kind := crd.Spec.Names.Plural
		if !may("sixlane-controller", "list", kind) || !may("sixlane-controller", "watch", kind) {
			t.Errorf("the controller cannot watch %s", kind)
		}
		if crd.Spec.Versions[0].Subresources.Status != nil && !may("sixlane-controller", "update", kind+"/status") {
			t.Errorf("the controller cannot write the status of %s", kind)
		}
		clears := may("sixlane-uninstall", "list", kind) && may("sixlane-uninstall", "patch", kind+"/status")
		if !clears && !may("sixlane-uninstall", "deletecollection", kind) {
			t.Errorf("an uninstall can neither delete %s nor clear their status", kind)
		}
	}
}
