package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/internal/podbench/report"
)

// withNoCluster runs a command line with a kubeconfig that is not there.
func withNoCluster(t *testing.T, commandLine string) outcome {
	var stdout, stderr strings.Builder
	code := Run(t.Context(), append(strings.Fields(commandLine), "--kubeconfig", filepath.Join(t.TempDir(), "no-kubeconfig")), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// savedRun writes a made-up run to a file of that name.
func savedRun(t *testing.T, file, name string, samples ...float64) string {
	node := report.Node{Name: "worker1", Kernel: "6.12.0", Processor: "Example 9000", CPUs: 8, MemoryBytes: 32 << 30}
	run := report.Run{Format: report.RunFormat, Setting: report.Setting{
		Name: name, Sixlane: "0.1.0", Kubernetes: "v1.34.3", Rounds: len(samples), Seconds: 1, Client: node, Server: node, Notes: []string{"IPv6 is left out."},
	}}
	run.Server.Name = "worker2"
	for i, c := range report.Cases(report.Tests, report.Paths[:1], report.Families[:1]) {
		result := report.Result{Case: c, Metrics: map[report.Metric]report.Estimate{}}
		if c.Test != report.Idle {
			result.MTU = 1450
		}
		for j, metric := range c.Test.Metrics() {
			var scaled []float64
			for _, sample := range samples {
				scaled = append(scaled, sample*float64(1+i+j))
			}
			result.Metrics[metric] = metric.Estimate(scaled)
		}
		run.Results = append(run.Results, result)
	}
	path := filepath.Join(t.TempDir(), file)
	if err := saveRun(path, run); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBenchShowsAndComparesSavedRuns(t *testing.T) {
	before, again, after := savedRun(t, "before.json", "", 9, 9.25, 9.5), savedRun(t, "1.json", "tuned", 9, 9.25, 9.75), savedRun(t, "2.json", "tuned", 11, 11.25, 11.5)
	wantGolden(t, "bench.txt", withNoCluster(t, "bench show "+before).stdout)
	wantGolden(t, "bench-compare.txt", withNoCluster(t, "bench compare "+before+" "+again+" "+after).stdout)
	for commandLine, want := range map[string]string{
		"bench show -o svg " + after:                    ">tuned</text>",
		"bench compare -o svg " + before + " " + after:  ">tuned against before</text>",
		"bench compare -o json " + before + " " + after: `"value": 1.216`,
	} {
		if got := withNoCluster(t, commandLine); got.code != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: %+v, want %s", commandLine, got, want)
		}
	}
}

// The file stands for those that users have kept: it must be read for as long as its version is.
func TestBenchReadsAndWritesVersion1(t *testing.T) {
	const path = "testdata/bench-v1.json"
	saved, err := os.ReadFile(path)
	if got := withNoCluster(t, "bench show -o json "+path); err != nil || got.stdout != string(saved) {
		t.Errorf("%v: %+v", err, got)
	}
}

func TestBenchKeepsANameFromSteeringTheTerminal(t *testing.T) {
	if got := withNoCluster(t, "bench show "+savedRun(t, "a.json", "\x1b[2J\nTCP", 1, 2)); !strings.Contains(got.stdout, `\x1b[2J TCP`) {
		t.Errorf("%+v", got)
	}
}

func TestBenchRefusesBadInputBeforeItConnects(t *testing.T) {
	good := savedRun(t, "good.json", "", 1, 2)
	huge := filepath.Join(t.TempDir(), "huge.json")
	if err := os.WriteFile(huge, make([]byte, maxSavedRun+1), 0o644); err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		"--rounds 1":                "--rounds must be from 2",
		"--duration 1h":             "--duration must be from",
		"--mtu 100":                 "--mtu must be from 576",
		"--timeout 0":               "--timeout must be",
		"--tests tcp,sctp":          "one or more of tcp, udp, latency, idle",
		"--paths=":                  "one or more of pod, service",
		"--families 4":              "one or more of ipv4, ipv6",
		"-o yaml":                   "must be text, svg or json",
		"--save " + good + "/a":     "--save: ",
		"comapre":                   "unknown command",
		"compare " + good:           "give a baseline",
		"show testdata/absent.json": "no such file",
		"show " + huge:              "more than 16 MiB",
		"compare " + good + " testdata/status.json": "testdata/status.json: it is no saved run",
	} {
		if got := withNoCluster(t, "bench "+arguments); got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v, want %q", arguments, got, want)
		}
	}
}

func TestAFailedBenchLeavesTheFileAsItWas(t *testing.T) {
	old, absent := savedRun(t, "old.json", "", 1, 2), filepath.Join(t.TempDir(), "new.json")
	for _, path := range []string{old, absent} {
		if got := withNoCluster(t, "bench --save "+path); !strings.Contains(got.stderr, "no-kubeconfig") {
			t.Fatalf("%+v", got)
		}
	}
	if _, err := readRun(old); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(absent); err == nil {
		t.Error("an empty file is left")
	}
}

func TestBenchTakesTheAgentsImage(t *testing.T) {
	agents := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "net", Name: "sixlane-agent"}}
	agents.Spec.Template.Spec.Containers = []corev1.Container{{Name: "sidecar", Image: "other"}, {Name: agentComponent, Image: "example.test/sixlane:2"}}
	for namespace, want := range map[string]string{"net": "example.test/sixlane:2", "elsewhere": importedImage} {
		if got := (cluster{api: fakeAPI(t, agents), sixlaneNamespace: namespace}).agentImage(t.Context()); got != want {
			t.Errorf("in %s: got %s, want %s", namespace, got, want)
		}
	}
}
