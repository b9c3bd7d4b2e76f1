package main

import (
	"encoding/json"
	"log"

	"github.com/mattfenwick/cyclonus/pkg/kube"
	"k8s.io/client-go/kubernetes"
)

// client is Cyclonus's client of the cluster.
type client struct {
	*kube.Kubernetes
}

// connect lifts client-go's limit of five requests a second, which would add seconds to every case.
func connect() (client, error) {
	cluster, err := kube.NewKubernetesForContext("")
	if err != nil {
		return client{}, err
	}
	cluster.RestConfig.QPS = -1
	cluster.ClientSet, err = kubernetes.NewForConfig(cluster.RestConfig)
	return client{cluster}, err
}

// ExecuteRemoteCommand repeats a batch whose report is cut short, as an exec's output can be on a busy machine.
// What a whole report says is never a reason to repeat it.
func (c client) ExecuteRemoteCommand(namespace, pod, container string, command []string) (stdout, stderr string, commandErr, err error) {
	const attempts = 4
	for range attempts {
		stdout, stderr, commandErr, err = c.Kubernetes.ExecuteRemoteCommand(namespace, pod, container, command)
		if err != nil || commandErr != nil || json.Valid([]byte(stdout)) {
			break
		}
		log.Printf("the report from %s/%s was cut short at %d bytes", namespace, pod, len(stdout))
	}
	return stdout, stderr, commandErr, err
}
