package harness

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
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

// LeftToKubeProxy keeps the data plane from balancing a Service, so that pods' flows to it take the node's stack.
func LeftToKubeProxy(object *corev1.Service) *corev1.Service {
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationBalancer, v1alpha1.BalancerKubeProxy)
	return object
}

// CreateService makes a Service until the test ends. It returns at once, before any node serves it.
func CreateService(t testing.TB, object *corev1.Service) Service {
	t.Helper()
	Create(t, object)
	return Service{object}
}

// SharedService makes a Service if it is not there yet, and leaves it for later tests. It returns at once.
func SharedService(t testing.TB, object *corev1.Service) Service {
	t.Helper()
	if Refresh(t, object) != nil {
		Must(t, client.IgnoreAlreadyExists(Client(t).Create(t.Context(), object)))
		Must(t, Refresh(t, object))
	}
	return Service{object}
}

// SharedServices is SharedService for several. It returns when every
// node has them in kube-proxy and in its data plane, so each must have one backend, which is serving.
func SharedServices(t testing.TB, objects ...*corev1.Service) []Service {
	t.Helper()
	var services []Service
	for _, object := range objects {
		services = append(services, SharedService(t, object))
	}
	for _, service := range services {
		object := service.Object
		for _, node := range Nodes {
			service.AwaitBackends(t, node, 1)
			for _, address := range Addresses(object.Spec.ClusterIPs...) {
				Eventually(t, "Service "+object.Name, func() error {
					return Host(t, node).Probe("tcp", netip.AddrPortFrom(address, ServicePort))
				})
			}
		}
	}
	return services
}

// AwaitBackends waits until a node's data plane shares new flows among so many backends. It opens no flow.
func (s Service) AwaitBackends(t testing.TB, node string, want int) {
	t.Helper()
	for _, address := range Addresses(s.Object.Spec.ClusterIPs...) {
		packet := trace.Packet{
			Source: PodNetworkAddress(t, node, FamilyOf(address)), FromNode: true,
			Destination: address, Protocol: "tcp", SourcePort: 1, DestinationPort: ServicePort,
		}
		Eventually(t, fmt.Sprintf("Service %s on %s", s.Object.Name, node), func() error {
			result, err := dryRun(t, node, packet)
			if err == nil && (result.Service == nil || result.Service.Backends != want) {
				return fmt.Errorf("%s is %+v, want %d backends", address, result.Service, want)
			}
			return err
		})
	}
}

// Address returns the Service's ClusterIP and port.
func (s Service) Address(family Family) netip.AddrPort {
	return netip.AddrPortFrom(family.Pick(Addresses(s.Object.Spec.ClusterIPs...)), ServicePort)
}

// ExpectDNS has a pod's own resolver find the API server's Service.
func ExpectDNS(t testing.TB, pod Pod) {
	t.Helper()
	answer := Kubectl(t, "exec", pod.Object.Name, "--", "nslookup", "kubernetes.default.svc.cluster.local.")
	Contains(t, answer, "Address: "+Lab(t).ServiceRanges()[0].Addr().Next().String()+"\n")
}
