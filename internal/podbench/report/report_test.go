package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var tcpToPod, udpToPod = Case{TCP, ToPod, IPv4}, Case{UDP, ToPod, IPv4}

func runOf(name string, samples []float64, cases ...Case) Run {
	run := Run{Format: RunFormat, Setting: Setting{Name: name, Rounds: len(samples), Client: Node{Name: "a"}, Server: Node{Name: "b"}}}
	for _, c := range cases {
		result := Result{Case: c, MTU: 1500, Metrics: map[Metric]Estimate{}}
		for _, metric := range c.Test.Metrics() {
			result.Metrics[metric] = metric.Estimate(samples)
		}
		run.Results = append(run.Results, result)
	}
	return run
}

func save(t testing.TB, run Run) string {
	saved, err := json.Marshal(run)
	if err != nil {
		t.Fatal(err)
	}
	return string(saved)
}

func TestARunReadsBackWithoutWhatALaterReleaseAdds(t *testing.T) {
	want := runOf("a", []float64{1, 3}, tcpToPod, Case{Test: Idle})
	saved := strings.NewReplacer(`"name"`, `"new":[1],"name"`, `"metrics":{`, `"metrics":{"jitter":{"mean":1},`).Replace(save(t, want))
	got, err := Parse([]byte(saved))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestARunReadsBackAsWindowsSavesIt(t *testing.T) {
	want := runOf("größer", []float64{1, 3}, tcpToPod)
	for _, encoding := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved, _ := encoding.NewEncoder().Bytes([]byte(save(t, want) + "\r\n"))
		if got, err := Parse(saved); err != nil || !cmp.Equal(want, got) {
			t.Errorf("as %v: got %+v, %v", encoding, got, err)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	good := save(t, runOf("a", []float64{1, 3}, tcpToPod, udpToPod))
	changed := func(old, new string) string { return strings.Replace(good, old, new, 1) }
	for _, c := range []struct{ saved, want string }{
		{"", "damaged, or no saved run"},
		{good[:len(good)/2], "damaged, or no saved run"},
		{"[]", "damaged, or no saved run"},
		{`{"kind": "SixlaneBenchComparison", "version": 1}`, "it is no saved run"},
		{`{"kind": "SixlaneBenchRun", "version": 2, "results": "new"}`, "format version 2"},
		{`{"kind": "SixlaneBenchRun", "version": 1}`, "no results"},
		{save(t, Run{RunFormat, Setting{Rounds: 0}, []Result{{Case: tcpToPod}}}), "fewer than 2 rounds"},
		{changed(`"rounds":2`, `"rounds":"2"`), "it is damaged"},
		{changed(`"rounds":2`, `"rounds":3`), "2 samples for 3 rounds"},
		{changed(`"udp"`, `"tcp"`), "results[1] is unknown or repeated"},
		{changed(`"ipv4"`, `"ipx"`), "results[0] is unknown or repeated"},
		{changed(`"loss"`, `"lost"`), "results[1].metrics.loss has 0 samples"},
		{changed(`"Gbit/s"`, `"Mbit/s"`), `is in "Mbit/s"`},
		{changed(`[1,3]`, `[-1,5]`), "out of range"},
		{changed(`[1,3]`, `[1,1e308]`), "out of range"},
		{changed(`"mean":2`, `"mean":20`), "does not agree with its samples"},
		{changed(`[1,3]`, `[2,2]`), "does not agree with its samples"},
	} {
		if _, err := Parse([]byte(c.saved)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestRowsPairUpByCase(t *testing.T) {
	c := Compare(runOf("old", []float64{2, 2}, udpToPod), runOf("new", []float64{3, 3}, udpToPod, tcpToPod))
	type row struct {
		Test  Test
		Run   int
		Ratio float64
	}
	var got []row
	for _, r := range c.Rows {
		got = append(got, row{r.Test, r.Run, r.Ratios[Throughput].Value})
	}
	if diff := cmp.Diff([]row{{TCP, 1, 0}, {UDP, 0, 0}, {UDP, 1, 1.5}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAComparisonSaysWhatElseDiffers(t *testing.T) {
	for want, change := range map[string]func(*Run){
		"shared":          func(*Run) {},
		"MTUs differ":     func(r *Run) { r.Results[0].MTU = 1356 },
		"hardware":        func(r *Run) { r.Server.CPUs = 64 },
		"placement":       func(r *Run) { r.Server.Name = r.Client.Name },
		"different cases": func(r *Run) { r.Results[0].Family = IPv6 },
		"new: its own":    func(r *Run) { r.Notes = append(r.Notes, "its own") },
	} {
		old, other := runOf("old", []float64{1, 2}, tcpToPod), runOf("new", []float64{1, 2}, tcpToPod)
		old.Notes, other.Notes = []string{"shared"}, []string{"shared"}
		change(&other)
		notes, count := Compare(old, other).Notes, 2
		if want == "shared" {
			count = 1
		}
		if len(notes) != count || !strings.Contains(strings.Join(notes, "\n"), want) {
			t.Errorf("got %q, want %q", notes, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(save(f, runOf("a", []float64{0, 3}, udpToPod, Case{Test: Idle})))
	f.Fuzz(func(t *testing.T, saved string) {
		run, err := Parse([]byte(saved))
		if err != nil {
			return
		}
		// JSON has no room for what is not a number.
		if _, err := json.Marshal(Compare(run, run).Rows); err != nil {
			t.Error(err)
		}
	})
}
