//go:build interop

package bgp

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

func (r reflected) testPassword(t *testing.T) {
	const right, wrong = "s3cret-of-r1", "s3cret-of-r2"
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "reflector", Namespace: lab.Namespace}}
	useSecret := func(key *v1alpha1.SecretKey) { harness.Update(t, r.peer, func() { r.peer.Spec.PasswordSecret = key }) }
	setPassword := func(password string) {
		harness.Update(t, secret, func() { secret.Data = map[string][]byte{"password": []byte(password)} })
	}
	harness.Create(t, secret)
	defer useSecret(nil)

	// FRR would take a session with no password, and must not be offered one.
	t.Run("a missing Secret", func(t *testing.T) {
		useSecret(&v1alpha1.SecretKey{Name: "absent"})
		awaitSessions(t, r.peer, v1alpha1.SessionDown, v1alpha1.ReasonNoPassword)
		r.frr.expectToBeShunned(t)
		r.awaitNoTunnel(t, r.echo)
	})

	r.frr.configure(t, "neighbor nodes password "+right)
	defer r.frr.configure(t, "no neighbor nodes password")

	t.Run("no password", func(t *testing.T) {
		useSecret(nil)
		r.expectRefusal(t, "TcpExtTCPMD5Unexpected")
	})
	t.Run("a wrong one", func(t *testing.T) {
		setPassword(wrong)
		useSecret(&v1alpha1.SecretKey{Name: secret.Name})
		r.expectRefusal(t, "TcpExtTCPMD5Failure")
	})
	t.Run("the right one", func(t *testing.T) {
		setPassword(right)
		r.awaitHealth(t)
	})
}

// expectRefusal waits until every node's kernel has counted one of FRR's segments as bad, and sees that no session came of it.
func (r reflected) expectRefusal(t *testing.T, counter string) {
	t.Helper()
	awaitSessions(t, r.peer, v1alpha1.SessionDown, v1alpha1.ReasonConnecting)
	before := map[string]int{}
	for _, node := range harness.Nodes {
		before[node] = kernelCounter(t, node, counter)
	}
	for _, node := range harness.Nodes {
		harness.Eventually(t, counter+" on "+node, func() error {
			if kernelCounter(t, node, counter) == before[node] {
				return errors.New("it has not moved")
			}
			return nil
		})
		if state := r.frr.session(t, node).BGPState; state == "Established" {
			t.Errorf("FRR's session with %s is %s", node, state)
		}
	}
	r.awaitNoTunnel(t, r.echo)
}

func kernelCounter(t *testing.T, host, name string) int {
	t.Helper()
	_, after, _ := strings.Cut(harness.Host(t, host).Run(t, "nstat", "--ignore", "--noupdate", "--zeros", name), name)
	count, err := strconv.Atoi(strings.Fields(after)[0])
	harness.Must(t, err)
	return count
}
