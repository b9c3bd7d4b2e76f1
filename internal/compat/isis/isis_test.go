package isis

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/te"
)

// The frr-8.4 samples are what the lab's r3 printed. The srv6 ones are made up, in the formats of FRR's source.
func sample(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var nodes = map[string]netip.Addr{
	"worker1": netip.MustParseAddr("fd11::1000"), "worker2": netip.MustParseAddr("fd12::1000"), "worker3": netip.MustParseAddr("fd12:0:0:1::9"),
}

func convert(text string) (spec v1alpha1.TopologySpec, notes string, err error) {
	db, err := Parse(text)
	if err == nil {
		spec, err = db.Topology(nodes, func(subject, instance string) { notes += subject + ": " + instance + "\n" })
	}
	return spec, notes, err
}

// spell gives a line to each router and link.
func spell(spec v1alpha1.TopologySpec) (lines []string) {
	for _, r := range spec.Routers {
		lines = append(lines, squeeze(fmt.Sprint(r.Name, " ", r.SID, " ", strings.Join(r.Nodes, " "))))
	}
	for _, l := range spec.Links {
		line := fmt.Sprint(te.LinkName(l), " ", l.Metric)
		if l.B.Metric != 0 {
			line += fmt.Sprint("/", l.B.Metric)
		}
		if l.Latency != nil {
			line += " " + string(*l.Latency)
		}
		lines = append(lines, squeeze(fmt.Sprint(line, " ", l.A.SID, " ", l.B.SID, " ", strings.Trim(fmt.Sprint(l.RiskGroups), "[]"))))
	}
	return lines
}

func wantTopology(t *testing.T, text string, want []string, wantNotes ...string) {
	t.Helper()
	spec, notes, err := convert(text)
	if err == nil {
		_, err = te.NewGraph(spec)
	}
	if err != nil || !Recognise(text) {
		t.Fatalf("not recognised, or %v", err)
	}
	if diff := cmp.Diff(want, spell(spec)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	for _, note := range wantNotes {
		if !strings.Contains(notes, note) {
			t.Errorf("no note has %q:\n%s", note, notes)
		}
	}
}

var backbone = []string{
	"r1 fcff:1::1", "r2 fcff:2::1", "r3 fcff:3::1 worker1", "r4 fcff:4::1", "r5 fcff:5::1", "r6 fcff:6::1", "r7 fcff:7::1", "r8 fcff:8::1 worker2",
	"r1-r2 10", "r2-r3 10", "r2-r7 10", "r3-r4 10", "r4-r5 10", "r4-r6 15", "r5-r6 10", "r6-r7 10", "r6-r8 10", "r7-r8 10",
}

func without(lines []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(unwanted, line) })
}

func TestTheLabsDatabaseAsUsersPasteIt(t *testing.T) {
	clean, hostnames := sample(t, "frr-8.4.txt"), sample(t, "frr-8.4-hostnames.txt")
	before := func(line, junk string) string { return strings.ReplaceAll(clean, line, junk+line) }
	level1 := strings.Replace(strings.TrimPrefix(clean, "Area lab:\n"), "Level-2", "Level-1", 1)
	for name, text := range map[string]string{
		"clean":               clean,
		"a whole session":     "Hello, this is FRRouting\nr3# show isis hostname\n" + hostnames + "r3# show isis database detail\n" + clean + "r3# \n" + sample(t, "frr-8.4.json"),
		"hostnames last":      clean + hostnames,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"no indentation":      regexp.MustCompile(`(?m)^ +`).ReplaceAllString(clean, ""),
		"more":                before("  Extended", "\x1b[7m--More--(40%)\x1b[27m\x1b[K"),
		"a router's pager":    before("r4.00", " --More-- \b\b\b\b\b\b\b\b\b\b          \b\b\b\b\b\b\b\b\b\b"),
		"less":                before("  Extended", ":\x1b[K") + "(END)",
		"no heading":          splitBefore(clean, "r1.00")[1],
		"twice":               clean + clean,
		"both levels":         clean + strings.ReplaceAll(level1, "Metric: 15", "Metric: 99"),
		"a smaller area":      clean + "Area edge:\n" + header("x.00-00") + "Hostname: x\n1 LSPs\n",
		"locators as routes":  before("  IPv6 Reachability: fcff:", "  IPv6 Reachability: 5f00:0:1::/48 (Metric: 0) External\n"),
		"an anycast loopback": before("  IPv6 Reachability: fcff:", "  IPv6 Reachability: fd99::1/128 (Metric: 10)\n"),
		"narrow and wide":     regexp.MustCompile(`  Extended( Reach.*\n)`).ReplaceAllString(clean, "  IS$1$0"),
		"narrow":              strings.ReplaceAll(clean, "Extended Reach", "IS Reach"),
	} {
		t.Run(name, func(t *testing.T) {
			wantTopology(t, text, backbone, "act as one: r1 (fcff:1::1)", "their prefix: worker3")
		})
	}
}

func header(id string) string { return id + "   92   0x00000002  0x9303    1119    0/0/0\n" }

func TestADatabaseInFlux(t *testing.T) {
	clean := sample(t, "frr-8.4.txt")
	listsR5 := regexp.MustCompile(`.*Reachability: 0000.0000.0005.00.*\n`)
	lspOfR5 := regexp.MustCompile(`(?s)r5\.00-00.*?\n\n`)
	cutOff := without(backbone, "r4-r5 10", "r5-r6 10")
	wantTopology(t, listsR5.ReplaceAllString(clean, ""), cutOff, "does not list them: r5 to r4", "show isis hostname")
	wantTopology(t, lspOfR5.ReplaceAllString(clean, "r5.00-00   27   0x00000002  0x0000     (50)   0/0/0\n"),
		without(cutOff, "r5 fcff:5::1"), "purged LSPs are left out: r5.00-00", "r4 to 0000.0000.0005")
	wantTopology(t, strings.Replace(clean, "  Extended Reachability: 0000.0000.0006.00 (Metric: 15)\n", "", 1), without(backbone, "r4-r6 15"), "r6 to r4")
	wantTopology(t, strings.Replace(clean, "(Metric: 15)", "(Metric: 16777215)", 1), without(backbone, "r4-r6 15"), "greatest metric: r4-r6")
	wantTopology(t, strings.Replace(clean, "0/0/0", "0/0/1", 1), backbone, "avoid these: r1")
	wantTopology(t, strings.Replace(clean, "8 LSPs", "", 1), backbone, "may be cut short")

	// Two routers that nobody lists are more than the order can tell.
	twoFailed := regexp.MustCompile(`.*Reachability: 0000.0000.000[15].00.*\n`).ReplaceAllString(clean, "")
	if _, _, err := convert(twoFailed); err == nil || !strings.Contains(err.Error(), "show isis hostname") {
		t.Errorf("got %v", err)
	}
	wantTopology(t, sample(t, "frr-8.4-hostnames.txt")+twoFailed, without(cutOff, "r1-r2 10"))
}

func TestSRv6AndEveryKindOfLink(t *testing.T) {
	for _, name := range []string{"srv6.txt", "srv6.json"} {
		wantTopology(t, "r# show\n"+sample(t, name)+"r# ", []string{
			"amsterdam-core-1 fc00:0:1:: worker1", "amsterdam-core-2 fc00:0:2::", "paris fc00:0:3:: worker2", "0000.0000.0004 worker3",
			"amsterdam-core-1-amsterdam-core-2 10 1.6ms fc00:0:1:e001:: fc00:0:2:e001::",
			"amsterdam-core-1-amsterdam-core-2-2 10 fc00:0:1:e002:: fc00:0:2:e002:: srlg-7 srlg-12",
			"amsterdam-core-1-paris 20/25 8ms fc00:0:1:e003:: fc00:0:3:e001::",
			"paris-amsterdam-core-2 5 fc00:0:3:e002:: fc00:0:2:e003:: lan-paris.05",
			"paris-0000.0000.0004 5/7 fc00:0:3:e004:: lan-paris.05",
			"amsterdam-core-2-0000.0000.0004 5/7 fc00:0:2:e004:: lan-paris.05",
		}, "purged LSPs are left out: paris.06-00", "0000.0000.0004 to amsterdam-core-1", "avoid these: 0000.0000.0004", "pinned to them: 0000.0000.0004")
	}
}

func TestErrors(t *testing.T) {
	clean := sample(t, "frr-8.4.txt")
	lan, members := "", ""
	for i := range 110 {
		lan += header(fmt.Sprintf("0000.0000.%04d.00-00", i)) + "Extended Reachability: 0000.0000.0109.01 (Metric: 1)\n"
		members += fmt.Sprintf("Extended Reachability: 0000.0000.%04d.00 (Metric: 0)\n", i)
	}
	for want, text := range map[string]string{
		"without `json`":                                sample(t, "frr-8.4.json"),
		"with `detail`":                                 regexp.MustCompile(`(?m)^  \S.*\n`).ReplaceAllString(clean, ""),
		"FRR counts 8 LSPs, but the text":               splitBefore(clean, "r3.00")[1],
		"show isis hostname":                            splitBefore(clean, "r5.00")[0],
		`line 8: "Extended Reachability: 0`:             strings.Replace(clean, " (Metric", "\n(Metric", 1),
		"line 2: not valid JSON":                        "{\"areas\":\n[}",
		`line 2: FRR never prints this string for "id"`: "{\"areas\": [{\"levels\":\n[{\"id\": \"2\"}]}]}",
		"has no router":                                 `{"areas": []}`,
		"more than 256 times":                           header("r.00-00") + strings.Repeat("IS Reachability: 0000.0000.0002.00 (Metric: 1)\n", 257),
		"has 2001 routers":                              strings.Repeat(header("r.00-00"), 2001),
		"more than the 5000 links":                      lan + header("0000.0000.0109.01-00") + members,
	} {
		if _, _, err := convert(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// One router that has failed or lost its LSP never leads to a wrong match, and two never do without a note.
func TestInferredSystemIDsInventNoLink(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 9).Draw(t, "routers")
		router := rapid.IntRange(0, n-1)
		linked := map[[2]int]bool{}
		for i := 1; i < n; i++ {
			for _, j := range rapid.SliceOfN(rapid.IntRange(0, i-1), 1, 2).Draw(t, "neighbours") {
				linked[[2]int{i, j}], linked[[2]int{j, i}] = true, true
			}
		}
		failed, gone := rapid.SliceOfN(router, 0, 1).Draw(t, "failed"), rapid.SliceOfN(router, 0, 1).Draw(t, "gone")
		text := ""
		for i := range n {
			if slices.Contains(gone, i) {
				continue
			}
			text += header("same-long-start.00-00") + fmt.Sprintf("Hostname: same-long-start%d\n", i)
			for j := range n {
				if linked[[2]int{i, j}] && !slices.Contains(failed, j) {
					text += fmt.Sprintf("Extended Reachability: 0000.0000.%04d.00 (Metric: 10)\n", j)
				}
			}
		}
		spec, notes, err := convert(text)
		if len(failed)+len(gone) == 0 && (err != nil || 2*len(spec.Links) != len(linked)) {
			t.Fatalf("got %d links, %v", len(spec.Links), err)
		}
		for _, l := range spec.Links {
			if !linked[[2]int{int(l.A.Router[15] - '0'), int(l.B.Router[15] - '0')}] && (len(failed)+len(gone) < 2 || !strings.Contains(notes, hostnameAdvice)) {
				t.Fatalf("%s is invented", te.LinkName(l))
			}
		}
	})
}

var durationForm = regexp.MustCompile(`^[0-9]{1,7}(\.[0-9]+)?ms$`)

// Whatever converts must pass the engine's checks and the CRD's.
func FuzzTopology(f *testing.F) {
	for _, name := range []string{"frr-8.4.txt", "frr-8.4.json", "srv6.txt", "srv6.json"} {
		f.Add(sample(f, name))
	}
	f.Add(header("a.00-00") + "Hostname: a\nIS Reachability: 0000.0000.0002.00 (Metric: 0)\n" + header("a.00-00") + "IS Reachability: 0000.0000.0001.00 (Metric: 1)\n")
	f.Fuzz(func(t *testing.T, text string) {
		spec, _, err := convert(text)
		if err != nil {
			if len(err.Error()) > 3000 || !utf8.ValidString(err.Error()) {
				t.Errorf("the error is %q", err)
			}
			return
		}
		if _, err := te.NewGraph(spec); err != nil {
			t.Error(err)
		}
		var names []v1alpha1.TopologyName
		for _, r := range spec.Routers {
			names = append(names, r.Name)
		}
		for _, l := range spec.Links {
			names = append(append(names, l.RiskGroups...), v1alpha1.TopologyName(te.LinkName(l)))
			if l.Metric < 1 || max(l.Metric, l.B.Metric) > unusableMetric || l.B.Metric < 0 || len(l.RiskGroups) > maxRiskGroups ||
				l.Latency != nil && !durationForm.MatchString(string(*l.Latency)) {
				t.Errorf("the CRD refuses %+v", l)
			}
		}
		for _, name := range names {
			if name == "" || utf8.RuneCountInString(string(name)) > 255 {
				t.Errorf("the CRD refuses the name %q", name)
			}
		}
	})
}

func splitBefore(text, mark string) [2]string {
	before, after, _ := strings.Cut(text, mark)
	return [2]string{before, mark + after}
}
