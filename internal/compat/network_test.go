package compat

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

const networkText = `apiVersion: projectcalico.org/v3
kind: Network
metadata:
  name: green
spec:
  vni: 7
  range: 172.30.0.0/16
  physicalNetworkName: ""
`

const (
	attachmentText = `apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata: {name: green-conf, namespace: shop}
spec:
  config: |
    {"cniVersion": "0.3.1", "name": "green", "plugins": [{
      "type": "calico", "mtu": 0, "log_level": "info",
      "ipam": ` + borrowedIPAM + `,
      "dataplane_options": {"type": "grpc", "network_name": "green"}
    }]}
`
	borrowedIPAM = `{"type": "whereabouts", "network": "green"}`
	// joinsGreen is what every converted plugin has.
	joinsGreen = `"type": "sixlane-cni", "network": "green", "capabilities": {"ips": true, "mac": true}`
)

// listingText is as `kubectl get -A -o yaml` prints it.
const listingText = `apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: projectcalico.org/v3
  kind: Network
  metadata:
    name: green
    namespace: default
    uid: 0b6c1f4e
    resourceVersion: "7"
    labels: {tenant: shop}
    annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", owner: ops}
  spec: {vni: 7, range: "fd00:30::1/56", physicalNetworkName: fast}
- apiVersion: k8s.cni.cncf.io/v1
  kind: NetworkAttachmentDefinition
  metadata: {name: conf, namespace: b, generation: 1, labels: {tenant: shop}, annotations: {owner: ops}}
  spec: {config: '{"type": "calico", "dataplane_options": {"network_name": "green"}}'}
- apiVersion: k8s.cni.cncf.io/v1
  kind: NetworkAttachmentDefinition
  metadata: {name: conf, namespace: a}
  spec: {config: "{\"type\": \"calico\",\n \"dataplane_options\": {\"network_name\": \"green\"}}"}
`

func convertNetworks(t *testing.T, documents ...string) Conversion {
	t.Helper()
	conversion, err := Convert([]File{{"file", mustParse(t, joined(documents...))}}, ConvertOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return conversion
}

func wantConfig(t *testing.T, want string, attachment Attachment) {
	t.Helper()
	var configs [2]map[string]any
	for i, text := range []string{want, attachment.Spec.Config} {
		if err := json.Unmarshal([]byte(text), &configs[i]); err != nil {
			t.Fatal(err)
		}
	}
	wantEqual(t, configs[0], configs[1])
}

func wantRemark(t *testing.T, conversion Conversion, part string) {
	t.Helper()
	if !slices.ContainsFunc(conversion.Notes, func(note string) bool { return strings.Contains(note, part) }) {
		t.Errorf("no note has %q:\n%s", part, strings.Join(conversion.Notes, "\n"))
	}
}

func TestAListingKeepsWhatItsUserWrote(t *testing.T) {
	got := convertNetworks(t, listingText)
	labels, annotations := map[string]string{"tenant": "shop"}, map[string]string{"owner": "ops"}
	wantEqual(t, []v1alpha1.Network{{
		TypeMeta:   metav1.TypeMeta{APIVersion: "sixlane.dev/v1alpha1", Kind: "Network"},
		ObjectMeta: metav1.ObjectMeta{Name: "green", Labels: labels, Annotations: annotations},
		Spec:       v1alpha1.NetworkSpec{CIDRs: []v1alpha1.CIDR{"fd00:30::/56"}},
	}}, got.Networks)
	if len(got.Attachments) != 2 {
		t.Fatalf("got %+v, want a definition in each namespace", got.Attachments)
	}
	wantEqual(t, metav1.ObjectMeta{Name: "conf", Namespace: "b", Labels: labels, Annotations: annotations}, got.Attachments[1].ObjectMeta)
	wantConfig(t, `{"cniVersion": "1.0.0", `+joinsGreen+`}`, got.Attachments[0])
	for _, note := range []string{"SIDs tell networks apart: green (7)", `uplinks: green ("fast")`, "namespaceSelector: default/green"} {
		wantRemark(t, got, note)
	}
}

func TestAChainKeepsItsOtherPlugins(t *testing.T) {
	const tuning = `{"type": "tuning", "sysctl": {"net.core.somaxconn": "500"}}`
	got := convertNetworks(t, edit(edit(attachmentText, "}]}", "}, "+tuning+"]}"), `"mtu": 0`, `"mtu": 9000`))
	wantConfig(t, `{"cniVersion": "0.3.1", "name": "green", "plugins": [{`+joinsGreen+`}, `+tuning+`]}`, got.Attachments[0])
	for _, note := range []string{"pod MTU: shop/green-conf (9000)", "shop/green-conf (log_level)", "must exist before pods join: shop/green-conf (green)"} {
		wantRemark(t, got, note)
	}
}

func TestAnIPAMIsKeptOnlyIfItWorksWithoutCalico(t *testing.T) {
	const kept = "kept"
	for _, test := range []struct{ ipam, becomes, note string }{
		{borrowedIPAM, "", "Sixlane gives out the Network's addresses: shop/green-conf (whereabouts, network)"},
		{`{"type": "calico-ipam"}`, "", "(calico-ipam)"},
		{`{"type": "host-local", "ranges": [[{"subnet": "usePodCidr"}]]}`, "", "(host-local, ranges)"},
		{`{"type": "whereabouts", "exclude": [], "routes": [{"dst": "10.20.0.0/16"}]}`, `, "routes": ["10.20.0.0/16"]`, "(whereabouts, exclude)"},
		{`{"type": "whereabouts", "range": "172.30.1.9-172.30.1.99/24"}`, kept, "needs that plugin: shop/green-conf (whereabouts)"},
		{`{"type": "whereabouts", "ipRanges": [{"range": "172.30.0.0/15"}]}`, kept, "Network's cidrs: shop/green-conf (172.30.0.0/15, Network green)"},
		{`{"type": "host-local", "subnet": "172.30.0.0/16"}`, kept, "host-local knows only its own node"},
		{`{"type": "static"}`, kept, "(static)"},
	} {
		got := convertNetworks(t, networkText, edit(attachmentText, borrowedIPAM, test.ipam))
		if test.becomes == kept {
			test.becomes = `, "ipam": ` + test.ipam
		}
		wantConfig(t, `{"cniVersion": "0.3.1", "name": "green", "plugins": [{`+joinsGreen+test.becomes+`}]}`, got.Attachments[0])
		wantRemark(t, got, test.note)
		if refused := strings.Contains(strings.Join(got.Notes, ""), "are refused"); refused != strings.Contains(test.note, "cidrs") {
			t.Errorf("%s: %q", test.ipam, got.Notes)
		}
	}
}

func TestWhatIsNotPrintedIsNoted(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: upf\n  annotations:\n    "
	for _, test := range []struct{ text, note string }{
		{edit(attachmentText, `"calico"`, `"macvlan"`), "other plugins than Calico need no change, and are not printed: shop/green-conf"},
		{edit(attachmentText, `"network_name"`, `"socket"`), "they name no Network: shop/green-conf"},
		{strings.Split(attachmentText, "spec:")[0], "a file on each node: shop/green-conf"},
		{edit(networkText, "projectcalico.org/v3", "sixlane.dev/v1alpha1"), "need no change, and are not printed: Network green"},
		{pod + "k8s.v1.cni.cncf.io/networks: a@eth1, b@memif1", "a node that runs VPP: Pod upf"},
		{pod + "cni.projectcalico.org/vppVcl: enable\n    cni.projectcalico.org/podIP: x", "Calico's: Pod upf (cni.projectcalico.org/vppVcl)"},
		{`{apiVersion: apps/v1, kind: Deployment, metadata: {name: upf, namespace: core}, spec: {template: {metadata: {annotations:
		  {k8s.v1.cni.cncf.io/networks: '[{"name": "a", "interface": "memif-n3"}]'}}}}}`, "that runs VPP: Deployment core/upf"},
		{`{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {extensions.projectcalico.org/network: green}},
		  spec: {selector: {app: web}}}`, "which Calico-VPP does not: Service web"},
	} {
		got := convertNetworks(t, test.text)
		wantRemark(t, got, test.note)
		if len(got.Networks)+len(got.Attachments) > 0 {
			t.Errorf("%s: got %+v", test.note, got)
		}
	}
}

func TestFaultsInNetworksAreNamed(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{edit(networkText, "/16", ""), `line 7: spec.range: "172.30.0.0" is not one range`},
		{edit(networkText, "  range: 172.30.0.0/16\n", ""), "line 5: spec.range: is missing"},
		{edit(networkText, "range", "cidr"), "line 7: spec.cidr: is not a field here"},
		{edit(networkText, "vni: 7", "vni: seven"), `line 6: spec.vni: "seven" is not a whole number`},
		{edit(networkText, "green", strings.Repeat("g", 64)), "line 4: metadata.name: \"ggg"},
		{edit(networkText, "projectcalico.org/v3", "networking.gke.io/v1"), `line 1: apiVersion: "networking.gke.io/v1" is not projectcalico.org/v3`},
		{edit(attachmentText, `"green"},`, `"green",},`), "line 8: not valid JSON: invalid character '}'"},
		{edit(attachmentText, "}]}", "}]"), "line 10: not valid JSON: unexpected end"},
		{edit(attachmentText, "config: |", "config:"), `line 5: spec.config: must be text`},
		{edit(attachmentText, `"network_name": "green"`, `"network_name": 7`), "line 5: spec.config: dataplane_options.network_name cannot be a JSON number"},
		{edit(attachmentText, `"network_name": "green"`, `"network_name": "Green"`), `line 5: spec.config: dataplane_options.network_name: "Green" is not a Network's name`},
		{edit(attachmentText, "}]}", `}, {"type": "calico"}]}`), "line 5: spec.config: two plugins are of type calico"},
		{edit(attachmentText, "}]}", "}, null]}"), "line 5: spec.config: a plugin has no type"},
		{edit(attachmentText, `"network": "green"`, `"range": "all"`), `line 5: spec.config: ipam: "all" is not a range`},
		{"apiVersion: crd.projectcalico.org/v1\nkind: NetworkPolicy", "line 2: kind: Sixlane neither enforces nor converts Calico's own policies"},
	} {
		_, err := Parse([]byte(test.text))
		wantError(t, err, test.want)
	}
}

// Whatever a definition's config is, the result is a placed error, or needs no second conversion.
func FuzzAttachment(f *testing.F) {
	_, config, _ := strings.Cut(attachmentText, "|\n")
	f.Add(config)
	f.Add(edit(config, borrowedIPAM, `{"type": "host-local", "ranges": [[{"subnet": "172.30.0.0/24"}]], "routes": [{"dst": "::/0"}]}`))
	f.Add(`{"type": "calico", "capabilities": {"ips": false}, "ipam": {"routes": [{"dst": "::/0"}]}, "dataplane_options": {"network_name": "green"}}`)
	f.Fuzz(func(t *testing.T, config string) {
		manifest := func(config string) string {
			text, err := json.Marshal(Attachment{TypeMeta: attachmentType, ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: AttachmentSpec{config}})
			if err != nil {
				t.Fatal(err)
			}
			return string(text) + "\n"
		}
		if _, err := Parse([]byte(manifest(config))); err != nil {
			checkMessage(t, err)
			return
		}
		for _, attachment := range convertNetworks(t, networkText, manifest(config)).Attachments {
			wantRemark(t, convertNetworks(t, manifest(attachment.Spec.Config)), "other plugins than Calico need no change")
		}
	})
}
