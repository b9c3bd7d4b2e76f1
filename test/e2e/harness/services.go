package harness

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Service leads its ServicePort to its backend's EchoPort.
const (
	ServicePort = 80
	EchoPort    = 7
)

// Service is a Service that every node serves.
type Service struct{ Object *corev1.Service }

// NewService describes a dual-stack Service for TCP and UDP, with one backend.
func NewService(name string, backend Pod) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: backend.Object.Namespace},
		Spec: corev1.ServiceSpec{
			Selector:       backend.Object.Labels,
			IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicyRequireDualStack),
			Ports: []corev1.ServicePort{
				{Name: "tcp", Protocol: corev1.ProtocolTCP, Port: ServicePort, TargetPort: intstr.FromInt(EchoPort)},
				{Name: "udp", Protocol: corev1.ProtocolUDP, Port: ServicePort, TargetPort: intstr.FromInt(EchoPort)},
			},
		},
	}
}

// SharedServices makes those Services that are not there yet, and leaves them for later tests. It returns when every
// node reaches them, so their backends must be serving.
func SharedServices(t testing.TB, objects ...*corev1.Service) []Service {
	t.Helper()
	for _, object := range objects {
		Must(t, client.IgnoreAlreadyExists(Client(t).Create(t.Context(), object)))
	}
	var services []Service
	for _, object := range objects {
		Must(t, Refresh(t, object))
		service := Service{object}
		for _, node := range Nodes {
			for _, address := range Addresses(object.Spec.ClusterIPs...) {
				Eventually(t, "Service "+object.Name, func() error {
					return Host(t, node).Probe("tcp", netip.AddrPortFrom(address, ServicePort))
				})
			}
		}
		services = append(services, service)
	}
	return services
}

// Address returns the Service's ClusterIP and port.
func (s Service) Address(family Family) netip.AddrPort {
	return netip.AddrPortFrom(family.Pick(Addresses(s.Object.Spec.ClusterIPs...)), ServicePort)
}
