package netpol

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/internal/dataplane"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	read := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), read); err != nil {
		t.Fatal(err)
	}
	return read
}

func multiPolicy(t *testing.T, targets, spec string) *MultiPolicy {
	return ReadMultiPolicy(object(t, fmt.Sprintf(`{kind: MultiNetworkPolicy, spec: %s,
		metadata: {namespace: shop, name: multi, annotations: {k8s.v1.cni.cncf.io/policy-for: %q}}}`, spec, targets)))
}

func TestAMultiNetworkPolicyIsForTheNetworksOfItsDefinitions(t *testing.T) {
	all := Policies{Multi: []*MultiPolicy{multiPolicy(t, "plain, other/listed,\n macvlan, green, plain,", `{podSelector: {}}`)}}
	for key, config := range map[[2]string]string{
		{"shop", "plain"}:   `{"type": "sixlane-cni", "network": "blue"}`,
		{"other", "listed"}: `{"plugins": [{"type": "sixlane-cni", "network": "red"}, {"type": "tuning"}]}`,
		{"shop", "macvlan"}: `{"type": "macvlan"}`,
	} {
		all.Definitions = append(all.Definitions, ReadDefinition(object(t,
			fmt.Sprintf(`{kind: NetworkAttachmentDefinition, metadata: {namespace: %s, name: %s}, spec: {config: %q}}`, key[0], key[1], config))))
	}
	node := nodeWith(all.Merged()...)
	for _, tenant := range []string{"blue", "red", "green", "macvlan", "plain"} {
		node.Attached = append(node.Attached, dataplane.Leg{Pod: webLeg.Pod, Tenant: tenant})
	}
	var isolated []string
	for leg, guard := range Compile(node).Firewall.Guards {
		isolated = append(isolated, fmt.Sprint(leg.Tenant, " ", guard.Ingress != 0, guard.Egress != 0))
	}
	if got, want := fmt.Sprint(slices.Sorted(slices.Values(isolated))), "[blue true false green true false red true false]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMultiNetworkPolicyThatNoOneHasChecked(t *testing.T) {
	for ports, want := range map[string]string{
		`{port: "80"}`:             "[{6 80 80}]",
		`{port: 80, endPort: 90}`:  "[{6 80 90}]",
		`{port: 65616}`:            "ports 65616 to 65616 are not a range within 1 to 65535",
		`{port: 80, endPort: 70}`:  "ports 80 to 70 are not a range within 1 to 65535",
		`{port: 80, protocol: ip}`: `protocol "ip" is not TCP, UDP or SCTP`,
	} {
		policy := Policies{Multi: []*MultiPolicy{multiPolicy(t, "blue", `{podSelector: {}, egress: [ports: [`+ports+`]]}`)}}.Merged()[0]
		got := policy.Problem
		for _, g := range policy.grants[Egress] {
			got += fmt.Sprint(g.ports.Ranges)
		}
		if got != want || policy.isolates != [2]bool{true, true} {
			t.Errorf("%s: got %s and isolates %v, want %s", ports, got, policy.isolates, want)
		}
	}
}
