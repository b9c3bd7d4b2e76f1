package netpol

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Pod is what NetworkPolicy needs to know of a pod.
type Pod struct {
	Namespace, Name, Node string
	Labels                labels.Set
	Addresses             []netip.Addr
	Ports                 []NamedPort
}

// NamedPort is a container's port that has a name.
type NamedPort struct {
	PortName
	Number uint16
}

// Namespace is what NetworkPolicy needs to know of a namespace.
type Namespace struct {
	Name   string
	Labels labels.Set
}

// Key returns NAMESPACE/NAME.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// ReadPod returns nothing for a pod on the host's network, which NetworkPolicy neither isolates nor selects as a
// peer, nor for one that has finished, and still shows addresses that another may have by now.
func ReadPod(object *corev1.Pod) []*Pod {
	if object.Spec.HostNetwork || object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed {
		return nil
	}
	pod := &Pod{Namespace: object.Namespace, Name: object.Name, Node: object.Spec.NodeName, Labels: object.Labels}
	for _, ip := range object.Status.PodIPs {
		if address, err := netip.ParseAddr(ip.IP); err == nil {
			pod.Addresses = append(pod.Addresses, address)
		}
	}
	for _, container := range slices.Concat(object.Spec.Containers, object.Spec.InitContainers) { // sidecars are among the second
		for _, port := range container.Ports {
			if port.Name != "" {
				name := PortName{port.Name, string(cmp.Or(port.Protocol, corev1.ProtocolTCP))}
				pod.Ports = append(pod.Ports, NamedPort{name, uint16(port.ContainerPort)})
			}
		}
	}
	return []*Pod{pod}
}

// numbersOf may give several, since only within one container must a name be unique.
func (p *Pod) numbersOf(name PortName) (numbers []uint16) {
	for _, port := range p.Ports {
		if port.PortName == name {
			numbers = append(numbers, port.Number)
		}
	}
	return numbers
}

func byNamespace[T any](items []T, namespace func(T) string) map[string][]T {
	grouped := map[string][]T{}
	for _, item := range items {
		grouped[namespace(item)] = append(grouped[namespace(item)], item)
	}
	return grouped
}
