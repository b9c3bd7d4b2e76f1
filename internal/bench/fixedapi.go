package bench

import (
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// fixedAPI is as much of an API server as kube-proxy reads, for one node and one Service that never change.
func fixedAPI(n *node, s service) http.Handler {
	self := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: n.ipv4().Addr().String()}, {Type: corev1.NodeInternalIP, Address: n.ipv6().Addr().String()},
	}}}
	ranges := networkingv1.ServiceCIDR{ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"}}
	for _, prefix := range serviceRanges {
		ranges.Spec.CIDRs = append(ranges.Spec.CIDRs, prefix.String())
	}
	api := http.NewServeMux()
	api.Handle("/api/v1/nodes", fixedList(&corev1.NodeList{Items: []corev1.Node{self}}))
	api.Handle("/api/v1/services", fixedList(&corev1.ServiceList{Items: []corev1.Service{*s.object()}}))
	api.Handle("/apis/discovery.k8s.io/v1/endpointslices", fixedList(&discoveryv1.EndpointSliceList{Items: s.sliceObjects()}))
	api.Handle("/apis/networking.k8s.io/v1/servicecidrs", fixedList(&networkingv1.ServiceCIDRList{Items: []networkingv1.ServiceCIDR{ranges}}))
	return api
}

func fixedList(list runtime.Object) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if request.URL.Query().Has("watch") {
			<-request.Context().Done()
		} else if err := json.NewEncoder(w).Encode(list); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}
