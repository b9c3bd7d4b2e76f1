package bench

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
)

const (
	benchNamespace = metav1.NamespaceDefault
	// backendsEach is more than one, or neither balancer would have to choose.
	backendsEach = 3
)

// The measured Service is number 0. The others, the bystanders, only fill the tables.
var (
	firstClusterIPs = []netip.Addr{netip.MustParseAddr("10.96.1.0"), netip.MustParseAddr("fd00:96::100")}
	// firstBackends are in the pod ranges, and beyond the blocks of any node here.
	firstBackends = []netip.Addr{netip.MustParseAddr("10.244.64.0"), netip.MustParseAddr("fd00:244:0:ff::")}

	clusterIP = firstClusterIPs[0]
)

// The measured Service's ports, by their offset from the first.
const (
	// tcpPorts spreads new connections thin. A flow that the stack translates has 4,536 source ports for each
	// backend port, and conntrack keeps a closed one's for two minutes.
	tcpPorts = 32
	udpPort  = tcpPorts
	// NetworkPolicy, where there is any, lets nothing out to the first of these, and nothing in at the second.
	egressDeniedPort  = udpPort + 1
	ingressDeniedPort = udpPort + 2
)

func frontendOf(offset int) netip.AddrPort { return netip.AddrPortFrom(clusterIP, uint16(8000+offset)) }

func backendPort(offset, backend int) uint16 { return uint16(9000 + backendsEach*offset + backend) }

// service is a Service and its EndpointSlices, as the agent reads them.
type service struct {
	*plan.Service
	slices []*plan.EndpointSlice
}

func newService(name string, clusterIPs ...netip.Addr) service {
	return service{Service: &plan.Service{Object: plan.Object{Namespace: benchNamespace, Name: name}, ClusterIPs: clusterIPs}}
}

func (s *service) addSlice(ports []plan.ServicePort, addresses ...netip.Addr) {
	slice := &plan.EndpointSlice{Service: s.Key(), Ports: ports}
	for _, address := range addresses {
		slice.Endpoints = append(slice.Endpoints, plan.ServiceEndpoint{Address: address, Ready: true, Serving: true})
	}
	s.slices = append(s.slices, slice)
}

// measuredService has backends that are different ports of one pod, so that every connection takes the same path.
func measuredService(server netip.Addr) service {
	s := newService("measured", clusterIP)
	s.Ports = measuredPorts(func(offset int) uint16 { return frontendOf(offset).Port() })
	for backend := range backendsEach {
		s.addSlice(measuredPorts(func(offset int) uint16 { return backendPort(offset, backend) }), server)
	}
	return s
}

func measuredPorts(number func(offset int) uint16) (ports []plan.ServicePort) {
	for offset := range ingressDeniedPort + 1 {
		port := plan.ServicePort{Name: fmt.Sprint("port-", offset), Protocol: dataplane.UDP, Number: number(offset)}
		if offset < tcpPorts {
			port.Protocol = dataplane.TCP
		}
		ports = append(ports, port)
	}
	return ports
}

func bystanderName(number int) string { return fmt.Sprintf("service-%05d", number) }

// bystanderService is dual-stack, and shares no backend with another.
func bystanderService(number int) service {
	s := newService(bystanderName(number))
	s.Ports = []plan.ServicePort{{Name: "http", Protocol: dataplane.TCP, Number: 80}}
	for family, first := range firstClusterIPs {
		s.ClusterIPs = append(s.ClusterIPs, addressAfter(first, number))
		var backends []netip.Addr
		for backend := range backendsEach {
			backends = append(backends, bystanderBackend(family, number, backend))
		}
		s.addSlice([]plan.ServicePort{{Name: "http", Protocol: dataplane.TCP, Number: 8080}}, backends...)
	}
	return s
}

func bystanderBackend(family, number, backend int) netip.Addr {
	return addressAfter(firstBackends[family], backendsEach*number+backend)
}

func addressAfter(first netip.Addr, count int) netip.Addr {
	bytes := first.As16()
	for i := len(bytes) - 1; count > 0; i-- {
		count += int(bytes[i])
		bytes[i], count = byte(count), count>>8
	}
	return netip.AddrFrom16(bytes).Unmap()
}

// object is the Service as the API server has it.
func (s service) object() *corev1.Service {
	object := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: s.ClusterIPs[0].String()},
	}
	if s.Balancer != "" {
		object.Annotations = map[string]string{v1alpha1.AnnotationBalancer: s.Balancer}
	}
	if len(s.ClusterIPs) > 1 {
		object.Spec.IPFamilyPolicy = ptr.To(corev1.IPFamilyPolicyRequireDualStack)
	}
	for _, address := range s.ClusterIPs {
		object.Spec.ClusterIPs = append(object.Spec.ClusterIPs, address.String())
		object.Spec.IPFamilies = append(object.Spec.IPFamilies, familyOf(address))
	}
	for _, port := range s.Ports {
		object.Spec.Ports = append(object.Spec.Ports, corev1.ServicePort{Name: port.Name, Protocol: protocolOf(port), Port: int32(port.Number)})
	}
	return object
}

func (s service) sliceObjects() (objects []discoveryv1.EndpointSlice) {
	for i, slice := range s.slices {
		object := discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: s.Namespace, Name: fmt.Sprint(s.Name, "-", i), Labels: map[string]string{discoveryv1.LabelServiceName: s.Name},
			},
			AddressType: discoveryv1.AddressType(familyOf(slice.Endpoints[0].Address)),
		}
		for _, port := range slice.Ports {
			object.Ports = append(object.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: ptr.To(protocolOf(port)), Port: ptr.To(int32(port.Number))})
		}
		for _, endpoint := range slice.Endpoints {
			object.Endpoints = append(object.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{endpoint.Address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: &endpoint.Ready},
			})
		}
		objects = append(objects, object)
	}
	return objects
}

func familyOf(address netip.Addr) corev1.IPFamily {
	if address.Is4() {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

func protocolOf(port plan.ServicePort) corev1.Protocol {
	if port.Protocol == dataplane.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}
