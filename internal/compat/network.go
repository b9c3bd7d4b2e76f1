package compat

import (
	"fmt"
	"math"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/tenant"
)

const calicoAPIVersion = "projectcalico.org/v3"

// readCalicoNetwork makes a Network of Calico-VPP's.
func readCalicoNetwork(object mapping) Document {
	metadata := readMetadata(object.only("apiVersion", "kind", "metadata", "spec", "status"))
	spec := object.get("spec").required().fields("vni", "range", "physicalNetworkName")
	network := &v1alpha1.Network{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Network"},
		ObjectMeta: portable(metadata),
		Spec:       v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{v1alpha1.CIDR(spec.get("range").required().prefix().String())}},
	}
	name := network.Name
	if err := checkNetworkName(name); err != nil {
		metadata.get("name").failf("%v", err)
	}

	document := Document{Line: object.line, Network: network}
	if vni := spec.get("vni"); vni.given() {
		document.remark("a vni is not carried over, since SIDs tell networks apart", fmt.Sprintf("%s (%d)", name, vni.number(math.MaxUint32)))
	}
	if physical := spec.get("physicalNetworkName").word(); physical != "" {
		document.remark("a physicalNetworkName is not carried over, since all networks share the node's uplinks", fmt.Sprintf("%s (%s)", name, quote(physical)))
	}
	if namespace := metadata.get("namespace").name(); namespace != "" {
		document.remark("a Network is in no namespace, and admits them all unless you add a namespaceSelector", namespace+"/"+name)
	}
	return document
}

// checkNetworkName also states the rule.
func checkNetworkName(name string) error {
	if err := tenant.CheckName(name); err != nil {
		return fmt.Errorf(`%w, which has up to %d lower-case letters, digits, "-" and ".", with a letter or digit at each end`,
			err, validation.LabelValueMaxLength)
	}
	return nil
}

// portable returns the name, labels and annotations, but for kubectl's copy of the object as it was.
func portable(metadata mapping) metav1.ObjectMeta {
	annotations := metadata.get("annotations").textByKey()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return metav1.ObjectMeta{Name: metadata.get("name").name(), Labels: metadata.get("labels").textByKey(), Annotations: annotations}
}

// prefix drops the host's bits, as Calico-VPP does.
func (v value) prefix() netip.Prefix {
	prefix, err := netip.ParsePrefix(v.word())
	if v.given() && (err != nil || prefix.Addr().Is4In6()) {
		v.failf("%s is not one range, such as 172.19.0.0/16 or fd00:19::/56", quote(v.word()))
	}
	return prefix.Masked()
}
