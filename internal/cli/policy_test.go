package cli

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	injection "sixlane.dev/sixlane/internal/injector"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Isolated(m) }

const (
	tunnelFile = `nlri: {distinguisher: 4, color: 94, endpoint: "fd00::c"}
segmentlist:
  segments:
  - {sid: "fc00:6::1", behavior: 18}
  - {sid: "fc00:c::6", behavior: 18}
`
	srPolicyFile = `apiVersion: sixlane.dev/v1alpha1
kind: SRPolicy
metadata: {name: south}
spec:
  headends: {matchLabels: {kubernetes.io/hostname: a}}
  endpoint: c
  paths:
  - name: main
    preference: 200
    segmentLists:
    - {weight: 3, segments: ["fc00:5::1", "fc00:8::1"]}
    - {segments: ["fc00:4::1"]}
`
)

func runPolicy(t *testing.T, stdin, commandLine string) outcome {
	root := newRootCommand(nil)
	root.SetIn(strings.NewReader(stdin))
	var stdout, stderr strings.Builder
	code := execute(t.Context(), root, strings.Fields("policy "+commandLine), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// inPolicyFolder moves to a folder with some files, which is also the home and so holds the injector's own.
func inPolicyFolder(t *testing.T) {
	folder, err := os.MkdirTemp("", "policy") //nolint:usetesting // A test's name would make the socket's path too long.
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(folder)) })
	testdata, err := filepath.Abs("testdata")
	testenv.Must(t, err)
	t.Chdir(folder)
	t.Setenv("HOME", folder)
	t.Setenv(injection.SocketVariable, "")
	testenv.Must(t, os.Symlink(testdata, "testdata"))
	for name, content := range map[string]string{
		"tunnel.yaml": tunnelFile, "south.yaml": srPolicyFile,
		"broken.yaml":    tunnelFile + "---\n" + strings.Replace(tunnelFile, "fc00:6::1", "fc00:6:1", 1),
		"family.yaml":    tunnelFile + "---\n" + srPolicyFile + "  family: IPv4\n",
		"configmap.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: srv6-config-a}, data: {srv6: 'node: a'}}",
	} {
		testenv.Must(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

// serveAlone runs an injector whose peers are out of reach, in the empty network namespace of these tests.
func serveAlone(t *testing.T) {
	testenv.Run(t, "ip link set lo up")
	ended := make(chan outcome, 1)
	go func() { ended <- runPolicy(t, "", "serve --peer a=fd00::a --peer c=fd00::c,asn=65001") }()
	t.Cleanup(func() {
		if got := <-ended; got.code != 0 {
			t.Errorf("serve ended with %+v", got)
		}
	})
	testenv.Eventually(t, "both attempts to connect have failed", func() bool {
		got := runPolicy(t, "", "list")
		return got.code == 0 && !strings.Contains(got.stdout, "Down: connecting")
	})
}

func TestPolicyCommands(t *testing.T) {
	inPolicyFolder(t)
	serveAlone(t)
	var transcript strings.Builder
	for _, step := range [][2]string{
		{"inject -f broken.yaml"},
		{"inject -f family.yaml"},
		{"inject -f tunnel.yaml -f configmap.yaml"},
		{"inject -f tunnel.yaml --headend b"},
		{"list"},
		{"inject -f tunnel.yaml -f -", srPolicyFile},
		{"list --limit 1"},
		{"list --headend c -o json"},
		{"inject -f - --headend a", tunnelFile + "iswithdraw: true\n"},
		{"withdraw --endpoint FD00::C --color 94 --distinguisher 4"},
		{"withdraw -f tunnel.yaml -f south.yaml"},
		{"inject -f - --headend 10.0.0.1", strings.Replace(srPolicyFile, "  headends:", "  #", 1)},
		{"withdraw --name north"},
		{"withdraw --all"},
	} {
		got := runPolicy(t, step[1], step[0])
		fmt.Fprintf(&transcript, "$ sixlane policy %s\n%s%s(exit %d)\n\n", step[0], got.stdout, got.stderr, got.code)
	}
	wantGolden(t, "policy.txt", transcript.String())
}

func TestPolicyRefusesBadFlags(t *testing.T) {
	inPolicyFolder(t)
	for commandLine, want := range map[string]string{
		"list":                             "no injector is running at " + os.Getenv("HOME") + "/.local/state/sixlane/injector.sock",
		"list --socket other":              "no injector is running at other",
		"injcet":                           `unknown command "injcet"`,
		"inject":                           "[filename] is required",
		"inject -f absent.yaml":            "absent.yaml: no such file",
		"inject -f -":                      "standard input: the file holds no documents",
		"withdraw":                         "say what to withdraw",
		"withdraw --all --name south":      "none of the others can be",
		"withdraw --endpoint fd00::c":      "missing [color distinguisher]",
		"serve":                            "give at least one --peer",
		"serve --peer a":                   `--peer a: "a" is not a routable unicast address`,
		"serve --peer a --asn 0":           "--asn: 0 is reserved",
		"serve --peer a --router-id ::1":   `--router-id: "::1" is not`,
		"serve --peer a --hold-time 1s":    "--hold-time must be from 3s",
		"serve --peer a --restart-time 2h": "--restart-time must be",
		"withdraw --endpoint c --color 1 --distinguisher 1": `--endpoint: "c" is not an IPv6 address`,
	} {
		if got := runPolicy(t, "", commandLine); got.code != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %s", commandLine, got, want)
		}
	}
}

func TestPolicyTextOfManyPeers(t *testing.T) {
	route := injection.RouteReport{Action: injection.Advertise, Preference: 100, NotSent: []injection.Omission{
		{Peer: "idle", Reason: injection.NotAddressed}, {Peer: "frr", Reason: injection.NoSRPolicyFamily},
	}}
	route.Endpoint = netip.MustParseAddr("fd00::c")
	for i := range 100 {
		route.Sent = append(route.Sent, fmt.Sprint("n", i))
	}
	var text strings.Builder
	output := formatText
	testenv.Must(t, output.print(&text, changeReport{injection.Report{
		Advertised: 1, Routes: []injection.RouteReport{route}, Peers: []injection.PeerReport{{Name: "n0", Established: true, Sent: 1}},
	}}))
	for _, want := range []string{"n6, and 93 more", "frr (no SR Policy family); idle (not addressed)", "Established", "1 route injected.\n" + sentIsNotValid} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
}
