package main

import (
	"context"
	"encoding/json"
	"log"
	"strings"
	"time"

	"github.com/mattfenwick/cyclonus/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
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

// CreatePod shortens the resolver's patience. Where a case denies DNS, each probe would otherwise take 80 s to fail.
func (c client) CreatePod(pod *corev1.Pod) (*corev1.Pod, error) {
	one := "1"
	pod.Spec.DNSConfig = &corev1.PodDNSConfig{Options: []corev1.PodDNSConfigOption{
		{Name: "timeout", Value: &one}, {Name: "attempts", Value: &one}, {Name: "ndots", Value: &one},
	}}
	return c.Kubernetes.CreatePod(pod)
}

// ExecuteRemoteCommand uses no terminal, with which containerd can lose the output on a busy machine.
// It repeats a batch whose report is cut short all the same. What a whole report says is never a reason to.
func (c client) ExecuteRemoteCommand(namespace, pod, container string, command []string) (stdout, stderr string, commandErr, err error) {
	const attempts = 4
	request := c.ClientSet.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(c.RestConfig, "POST", request.URL())
	if err != nil {
		return "", "", nil, err
	}
	for range attempts {
		if stdout, stderr, commandErr = stream(executor); json.Valid([]byte(stdout)) {
			break
		}
		log.Printf("the report from %s/%s was cut short at %d bytes: %v", namespace, pod, len(stdout), commandErr)
	}
	return stdout, stderr, commandErr, nil
}

func stream(executor remotecommand.Executor) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var out, errOut strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &out, Stderr: &errOut}); err != nil {
		return "", "", err
	}
	return out.String(), errOut.String(), nil
}
