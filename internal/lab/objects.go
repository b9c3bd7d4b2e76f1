package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// apply creates or updates one of Sixlane's objects. The API server takes a moment to serve a new kind.
func (l *Lab) apply(ctx context.Context, resource string, object metav1.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return l.waitInCluster(ctx, resource+"/"+object.GetName(), func(ctx context.Context, client kubernetes.Interface) error {
		return client.Discovery().RESTClient().Patch(types.ApplyPatchType).
			AbsPath("/apis", v1alpha1.GroupVersion.String(), resource, object.GetName()).
			Param("fieldManager", "sixlane-lab").Param("force", "true").Body(body).Do(ctx).Error()
	})
}

// createFromTemplate creates the objects of a manifest.
func createFromTemplate[Data any](ctx context.Context, l *Lab, name string, data Data) error {
	manifest, err := render(name, data)
	if err != nil {
		return err
	}
	kubectl := l.Command(ctx, "", "kubectl", "create", "--validate=false", "--filename=-")
	kubectl.Stdin = strings.NewReader(manifest)
	return runQuietly(kubectl)
}

// waitForObject waits until one of Sixlane's objects passes a check.
func waitForObject[T any](ctx context.Context, l *Lab, resource, name string, check func(*T) error) error {
	return l.waitInCluster(ctx, resource+"/"+name, func(ctx context.Context, client kubernetes.Interface) error {
		body, err := client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), resource, name).DoRaw(ctx)
		if err != nil {
			return err
		}
		var object T
		if err := json.Unmarshal(body, &object); err != nil {
			return err
		}
		return check(&object)
	})
}

func checkReady(conditions []metav1.Condition, generation int64) error {
	switch ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); {
	case ready == nil || ready.ObservedGeneration < generation:
		return errors.New("the controller has not judged it")
	case ready.Status != metav1.ConditionTrue:
		return fmt.Errorf("%s: %s", ready.Reason, ready.Message)
	}
	return nil
}
