package harness

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
)

func newClient(l *lab.Lab) (client.Client, error) {
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config := l.RESTConfig()
	config.QPS, config.Timeout = -1, Patience
	return client.New(config, client.Options{Scheme: scheme})
}

// Client has the administrator's rights and no cache, and knows Sixlane's kinds.
func Client(t testing.TB) client.Client {
	t.Helper()
	Lab(t)
	return shared.client
}

// Create makes an object, and deletes it when the test ends.
func Create(t testing.TB, object client.Object) {
	t.Helper()
	Must(t, Client(t).Create(t.Context(), object))
	t.Cleanup(func() { Delete(t, object) })
}

// Refresh reads an object again.
func Refresh(t testing.TB, object client.Object) error {
	t.Helper()
	// The test's own context has ended by the time that it cleans up.
	return Client(t).Get(context.WithoutCancel(t.Context()), client.ObjectKeyFromObject(object), object)
}

// Update applies a change to the newest version of an object.
func Update(t testing.TB, object client.Object, change func()) {
	t.Helper()
	Must(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := Refresh(t, object); err != nil {
			return err
		}
		change()
		return Client(t).Update(context.WithoutCancel(t.Context()), object)
	}))
}

// Delete removes an object, if it is there, and waits until it is gone.
func Delete(t testing.TB, object client.Object) {
	t.Helper()
	Must(t, client.IgnoreNotFound(Client(t).Delete(context.WithoutCancel(t.Context()), object)))
	Eventually(t, object.GetName()+" to go", func() error {
		err := Refresh(t, object)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, fmt.Errorf("%T is still there", object))
	})
}
