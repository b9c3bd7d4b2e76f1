package compat

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/chain"
)

const serviceText = `apiVersion: networkservicemesh.io/v1
kind: NetworkService
metadata:
  name: office
spec:
  payload: ETHERNET
  matches:
    - source_selector:
        app: scanner
      routes:
        - destination_selector:
            app: exit
    - source_selector:
        app: filter
      routes:
        - destination_selector:
            app: scanner
    - routes:
        - destination_selector:
            app: filter
`

const legacyServiceText = `apiVersion: networkservicemesh.io/v1alpha1
kind: NetworkService
metadata:
  name: office
spec:
  payload: IP
  matches:
    - match:
      sourceSelector:
        app: scanner
      route:
        - destination:
          destinationSelector:
            app: exit
    - match:
        sourceSelector:
          app: filter
        route:
          - destination:
              destinationSelector:
                app: scanner
              weight: 10
    - match:
      route:
        - destination:
          destinationSelector:
            app: filter
`

var (
	endpointsText = joined(
		deployment("filter", "app: nse", "NSM_SERVICE_NAME", "office", "NSM_LABELS", "app:filter"),
		deployment("exit", "app: exit", "NSM_SERVICE_NAMES", "other,office@there", "NSM_LABELS", "app:exit,zone:b", "NSM_CIDR_PREFIX", "[10.7.0.0/24,fd00:7::/64]"),
		deployment("stranger", "", "NSM_SERVICE_NAMES", "other", "NSM_LABELS", "app:exit", "NSM_CIDR_PREFIX", "10.8.0.0/24"))
	legacyEndpointsText = joined(
		deployment("filter", "", "ADVERTISE_NSE_NAME", "office", "ADVERTISE_NSE_LABELS", "app=filter", "OUTGOING_NSC_NAME", "office", "IP_ADDRESS", "10.6.0.0/24"),
		deployment("exit", "app: exit", "ENDPOINT_LABELS", "zone = b, app=exit", "IP_ADDRESS", "10.7.0.1/24", "ROUTES", "10.20.0.0/16"))
)

// deployment has its first variable on line 10.
func deployment(name, podLabels string, env ...string) string {
	text := fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s}\nspec:\n  template:\n    metadata: {labels: {%s}}\n"+
		"    spec:\n      containers:\n      - env:\n", name, podLabels)
	for pair := range slices.Chunk(env, 2) {
		text += fmt.Sprintf("        - {name: %s, value: %q}\n", pair[0], pair[1])
	}
	return text
}

// service has its first match on line 6.
func service(matches ...string) string {
	return "apiVersion: networkservicemesh.io/v1\nkind: NetworkService\nmetadata: {name: office}\nspec:\n  matches:\n" + strings.Join(matches, "")
}

func match(source, destination string) string {
	return fmt.Sprintf("  - {source_selector: {%s}, routes: [destination_selector: {%s}]}\n", source, destination)
}

func fallingThrough(match string) string { return edit(match, "{", "{fallthrough: true, ") }

func serviceOfLength(hops int) string {
	matches := []string{match("", "app: f1")}
	for i := 1; i < hops; i++ {
		matches = append(matches, match(fmt.Sprint("app: f", i), fmt.Sprint("app: f", i+1)))
	}
	return service(matches...)
}

// checkChain wants what the API server and the controller do.
func checkChain(t *testing.T, converted v1alpha1.ServiceChain) {
	t.Helper()
	spec := chain.Spec{ServiceChainSpec: &converted.Spec}
	if fault := spec.Check(nil); fault != nil || len(spec.CIDRs) == 0 {
		t.Errorf("%+v: %v", converted.Spec, fault)
	}
	for _, hop := range spec.Hops {
		if len(validation.IsDNS1123Label(string(hop.Name))) > 0 || len(hop.PodSelector.MatchLabels) == 0 {
			t.Errorf("there is a hop %+v", hop)
		}
	}
	for _, entry := range spec.Entries {
		if len(entry.Labels) == 0 || spec.EntryFor(entry.Labels) != entry.Hop {
			t.Errorf("the entry %+v does not apply", entry)
		}
	}
}

func convertChain(t *testing.T, documents ...string) (v1alpha1.ServiceChain, []string) {
	t.Helper()
	conversion := convertNetworks(t, documents...)
	wantEqual(t, 1, len(conversion.Chains))
	checkChain(t, conversion.Chains[0])
	return conversion.Chains[0], conversion.Notes
}

// outline has each hop's name, selector and options.
func outline(converted v1alpha1.ServiceChain) string {
	var hops []string
	for _, hop := range converted.Spec.Hops {
		text := fmt.Sprintf("%s(%s)", hop.Name, labels.Set(hop.PodSelector.MatchLabels))
		if hop.PreferLocal {
			text += " local"
		}
		if hop.Bypassable {
			text += " bypassable"
		}
		hops = append(hops, text)
	}
	return strings.Join(hops, " > ")
}

func wantNotes(t *testing.T, notes []string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if all := strings.Join(notes, "\n") + "\n"; !strings.Contains(all, part) {
			t.Errorf("no note has %q:\n%s", part, all)
		}
	}
}

func TestBothFormsOfNetworkServiceBecomeAChain(t *testing.T) {
	for text, payload := range map[string]string{
		serviceText: "Ethernet", legacyServiceText: "IP", edit(serviceText, "ETHERNET", "ip"): "IP", edit(legacyServiceText, "IP", "Ethernet"): "Ethernet",
	} {
		var want v1alpha1.ServiceChain
		if err := yaml.UnmarshalStrict([]byte(`{apiVersion: sixlane.dev/v1alpha1, kind: ServiceChain, metadata: {name: office}, spec: {
			payload: `+payload+`, cidrs: [172.16.1.0/24],
			hops: [{name: filter, podSelector: {matchLabels: {app: filter}}}, {name: scanner, podSelector: {matchLabels: {app: scanner}}},
				{name: exit, podSelector: {matchLabels: {app: exit}}}],
			entries: [{labels: {app: scanner}, hop: exit}, {labels: {app: filter}, hop: scanner}]}}`), &want); err != nil {
			t.Fatal(err)
		}
		got, notes := convertChain(t, text)
		wantEqual(t, want, got)
		wantNotes(t, notes, "ENDPOINT_LABELS or NSM_LABELS declared: filter (app=filter), scanner", "IP_ADDRESS", "office (172.16.1.0/24)", "skip the hops before it")
		wantEqual(t, payload == "Ethernet", strings.Contains(strings.Join(notes, ""), "mode: Bridge"))
	}
}

func TestMatchesBecomeHops(t *testing.T) {
	const here = `app: a, nodeName: "{{ .nodeName }}"`
	long := strings.Repeat("x", 59)
	for _, c := range []struct{ text, want, note string }{
		{service(match("", "app: a"), match("app: a", "app: b")), "a(app=a) > b(app=b)", "which hid them in Network Service Mesh, and count all the same: office (app=a)"},
		{service(match("app: Fw_1", "role: fw.1"), match("", "app: Fw_1")), "fw-1(app=Fw_1) > fw-1-2(role=fw.1)", ""},
		{service(match("app: a", `edge: ""`), match("", "version: 2, app: a")), "a-2(app=a,version=2) > hop(edge=)", ""},
		{service(match("", "a: "+long+", b: c")), long + "(a=" + long + ",b=c)", ""},
		{service(fallingThrough(match("", here)), match("", "app: a")), "a(app=a) local", "nodeName has become preferLocal"},
		{service(edit(match("", "app: a"), "]", ", {weight: 3, destination_selector: {app: a}}]")), "a(app=a)", ""},
		{service(fallingThrough(match("", "app: a")), match("", "app: b"), match("app: a", "app: b")), "a(app=a) bypassable > b(app=b)", "any other empty hop drops"},
		{service(edit(match("", "app: a"), "{", "{metadata: {labels: {fast: 'true'}}, ")), "a(app=a)", "no forwarder to choose"},
		{
			joined(service(match("step: one", "app: b"), match("", "app: a")), deployment("a", "", "ENDPOINT_LABELS", "app=a", "CLIENT_LABELS", "step=one")),
			"a(app=a) > b(app=b)", "",
		},
		{
			joined(service(), deployment("echo", "app: echo", "NSM_SERVICE_NAMES", "office", "NSM_CIDR_PREFIX", "10.7.0.0/31")),
			"echo(app=echo)", "its pods carry app=echo already; it gave the range 10.7.0.0/31",
		},
	} {
		got, notes := convertChain(t, c.text)
		wantEqual(t, c.want, outline(got))
		wantNotes(t, notes, c.note)
	}
	longest, _ := convertChain(t, serviceOfLength(v1alpha1.MaxHops))
	wantEqual(t, v1alpha1.MaxHops, len(longest.Spec.Hops))
}

func TestEntriesKeepTheirOrder(t *testing.T) {
	got, _ := convertChain(t, service(match("team: ops, guest: 'yes'", "app: a"), match("team: ops", "app: b"), match("app: a", "app: b"), match("", "app: a")))
	for asked, want := range map[string]v1alpha1.HopName{"team=ops,guest=yes": "a", "team=ops": "b", "app=a,version=2": "b", "team=dev": "a"} {
		set, _ := labels.ConvertSelectorToLabelsMap(asked)
		wantEqual(t, want, chain.Spec{ServiceChainSpec: &got.Spec}.EntryFor(set))
	}
}

func TestEndpointsGiveRangesAndAreToldTheirLabels(t *testing.T) {
	got, notes := convertChain(t, endpointsText, serviceText)
	wantEqual(t, []v1alpha1.CIDR{"10.7.0.0/24", "fd00:7::/64"}, got.Spec.CIDRs)
	wantNotes(t, notes, "Deployment filter serves hop filter of office: its pods must carry app=filter in place of app=nse\n",
		"Deployment exit serves hop exit of office: its pods carry app=exit already; it gave the range 10.7.0.0/24 and fd00:7::/64\n",
		"declared: scanner (app=scanner)\n", "are left out: Deployment stranger\n")

	got, notes = convertChain(t, legacyServiceText, legacyEndpointsText)
	wantEqual(t, []v1alpha1.CIDR{"10.7.0.0/24", "10.6.0.0/24"}, got.Spec.CIDRs)
	wantEqual(t, []v1alpha1.CIDR{"10.20.0.0/16"}, got.Spec.Routes)
	wantNotes(t, notes, "its pods must carry app=filter; it gave the range 10.6.0.0/24\n")

	pair := deployment("exit", "", "NSM_LABELS", "app:exit", "NSM_CIDR_PREFIX", "172.16.1.100/31")
	got, _ = convertChain(t, serviceText, pair)
	wantEqual(t, []v1alpha1.CIDR{"172.16.1.100/31"}, got.Spec.CIDRs)
	got, notes = convertChain(t, legacyServiceText, pair)
	wantEqual(t, []v1alpha1.CIDR{"172.16.1.100/31", "172.16.2.0/24"}, got.Spec.CIDRs)
	wantNotes(t, notes, "too small")
}

func TestWorkloadsAreToldWhatElseToChange(t *testing.T) {
	client := func(name, annotation string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", annotations: {" + annotation + "}}}\n"
	}
	got, notes := convertChain(t, edit(serviceText, "office", "office\n  namespace: nsm-system"),
		deployment("filter, namespace: edge", "", "ENDPOINT_LABELS", "app=filter"),
		deployment("exit, namespace: far", "", "ENDPOINT_LABELS", "app=exit", "IP_ADDRESS", "$(RANGE)", "CLIENT_NETWORK_SERVICE", "wan"),
		deployment("unrelated", "", "IP_ADDRESS", "anything"),
		deployment("nsc", "", "NSM_NETWORK_SERVICES", "kernel://office/nsm-1", "NSM_LABELS", "app:exit"),
		client("new", "networkservicemesh.io: 'kernel://office/nsm-1'"), client("old, namespace: shop", "ns.networkservicemesh.io: office"),
		client("fast", "networkservicemesh.io: 'memif://office'"))
	wantEqual(t, "edge", got.Namespace)
	wantNotes(t, notes, "of their endpoints: edge/office\n", "it must move to namespace edge\n", "are not read: Deployment far/exit (IP_ADDRESS)\n",
		`to be its clients: Deployment far/exit ("wan")`, "these need no change, and are not printed: Deployment unrelated\n", "instead: Deployment nsc\n",
		"their annotation, and are not printed: Pod new, Pod shop/old\n", "must admit them: Pod shop/old (edge/office)\n", "only the mechanism kernel is served")
}

func TestTwoChainsGetRangesOfTheirOwn(t *testing.T) {
	conversion := convertNetworks(t, serviceText, edit(serviceText, "office", "shop"))
	wantEqual(t, []v1alpha1.CIDR{"172.16.1.0/24", "172.16.2.0/24"}, append(conversion.Chains[0].Spec.CIDRs, conversion.Chains[1].Spec.CIDRs...))
	wantNotes(t, conversion.Notes, "other names for in and out: filter of shop (office)")
}

func TestNetworkServicesAreRefusedWithTheCause(t *testing.T) {
	const first = "line 6: spec.matches[0]"
	toA, aToB := match("", "app: a"), match("app: a", "app: b")
	for _, c := range []struct{ text, want string }{
		{edit(serviceText, "ETHERNET", "MPLS"), `line 6: spec.payload: "MPLS" is not IP or ETHERNET`},
		{edit(serviceText, "/v1", "/v2"), `line 1: apiVersion: "networkservicemesh.io/v2" is not`},
		{edit(serviceText, "office", strings.Repeat("o", 64)), "line 4: metadata.name: has 64 characters"},
		{edit(serviceText, "source_selector", "source"), "line 8: spec.matches[0].source: is not a field here"},
		{edit(legacyServiceText, "        route:", "      route:"), "line 18: spec.matches[1].route: is not a field here"},
		{service(edit(aToB, "{", "{sourceSelector: {}, ")), first + ".sourceSelector: is given twice"},
		{joined(service(), deployment("a", "app: a", "NSM_LABELS", "app:a")), "file: line 1: there are no matches, and no endpoint in the input names"},
		{
			joined(service(), deployment("a", "app: a", "NSM_SERVICE_NAME", "office"), deployment("b", "app: b", "NSM_SERVICE_NAME", "office")),
			"file: line 1: there are no matches, and its endpoints' pods have no labels, or different ones",
		},
		{service(aToB), "line 5: spec.matches: there is no catch-all"},
		{service("  - metadata: {labels: {a: b}}\n"), first + ".routes: is missing"},
		{service(match("", "")), first + ".routes[0].destination_selector: names no label"},
		{service(match("", "app: ")), first + ".routes[0].destination_selector.app: is missing"},
		{service(match("", "app: a b")), first + `.routes[0].destination_selector.app: "app=a b" cannot be a pod's label`},
		{service(match("", `app: "{{.app}}"`)), first + `.routes[0].destination_selector.app: the template "{{.app}}" cannot be converted`},
		{service(match(`nodeName: "{{.nodeName}}"`, "app: a")), first + ".source_selector.nodeName: the template"},
		{service(edit(toA, "]", ", destination_selector: {app: b}]")), first + `.routes[1]: goes to "app=b", and the route before it to "app=a"`},
		{service(match("app: b", "app: a"), aToB, toA), "file: " + first + `: goes back to "app=a", which is hop 1 already, so the matches form a loop`},
		{service(match("app: a", "app: a"), toA), "file: " + first + ": goes back"},
		{service(match("app: typo", "app: b"), toA), "file: " + first + `: goes to "app=b", which the catch-all does not lead to; the chain is a,`},
		{service(toA, match("", "app: b"), aToB), `file: line 7: spec.matches[1]: goes to "app=b", and an earlier match for the same clients (` + first},
		{service(fallingThrough(toA), match("", "app: supplier")), `file: line 7: spec.matches[1]: goes to "app=supplier", and an earlier match`},
		// One kind of client may skip the hop, which must not let all.
		{service(fallingThrough(match("vip: x", "app: a")), match("vip: x", "app: b"), aToB, toA), "file: line 7: spec.matches[1]: goes to"},
		{serviceOfLength(v1alpha1.MaxHops + 1), "file: line 22: spec.matches[16]: goes to hop 17, and a chain can have 16"},
		{
			joined(service(match("v: '2'", "app: b"), toA), deployment("one", "", "NSM_LABELS", "app:a"), deployment("two", "", "NSM_LABELS", "app:a,v:2")),
			"file: line 7: spec.matches[1]: goes to Deployment one and Deployment two, which go on in different ways",
		},
		{
			joined(service(match("app: a", "role: b"), toA), deployment("both", "", "NSM_LABELS", "app:a,role:b")),
			"file: " + first + ": goes back to",
		},
		{deployment("a", "", "ENDPOINT_LABELS", "firewall"), `line 10: spec.template.spec.containers[0].env[0].value: "firewall" is not a label`},
		{deployment("a", "", "ENDPOINT_LABELS", "a=b", "IP_ADDRESS", "10.0.0.1"), `line 11: spec.template.spec.containers[0].env[1].value: "10.0.0.1" is not a range`},
		{
			joined(service(toA), deployment("a", "", "NSM_LABELS", "app:a", "NSM_CIDR_PREFIX", "169.254.0.0/16")),
			"file: line 1: its ServiceChain would be refused: cidrs: 169.254.0.0/16 is not a unicast range",
		},
	} {
		documents, err := Parse([]byte(c.text))
		if err == nil {
			_, err = Convert([]File{{"file", documents}}, ConvertOptions{})
		}
		wantError(t, err, c.want)
	}
}
