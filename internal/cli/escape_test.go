package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/trace"
)

func TestTextCannotSteerTheTerminal(t *testing.T) {
	var text page
	text.row("a\x1b[2J\tb\nc\r\a\b\x7f\u009b\u202e\xff Zürich 東京")
	var out strings.Builder
	if err := text.writeTo(&out); err != nil || out.String() != `a\x1b[2J b c\r\a\b\x7f\u009b\u202e`+"\ufffd Zürich 東京\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestAPeersWordsAreEscapedEverywhere(t *testing.T) {
	const hostile = "x\x1b]0;title\a\u009b2J\x7f\u202e\r"
	c := withBGP()
	path := &c.report.Status.Policies[0].Candidates[0]
	path.Path, path.Message, path.State = hostile, hostile, v1alpha1.PathInvalid
	c.report.Status.Peers[0].Warnings = []string{hostile}
	answers := func(_ string, packet trace.Packet) (trace.Result, error) {
		return trace.Result{Packet: packet, Policy: &c.report.Status.Policies[0]}, nil
	}
	fails := func(string, trace.Packet) (trace.Result, error) { return trace.Result{}, errors.New(hostile) }
	asJSON := run(t, c.api(t), nil, "status -o json").stdout
	for name, got := range map[string]string{
		"status": run(t, c.api(t), nil, "status").stdout, "status as JSON": asJSON,
		"trace":    run(t, podsAPI(t), answers, "trace client shop/server").stdout,
		"an error": run(t, podsAPI(t), fails, "trace client shop/server").stderr,
	} {
		if strings.ContainsAny(got, "\x1b\a\u009b\x7f\u202e\r") || !utf8.ValidString(got) || !strings.Contains(got, "]0;title") {
			t.Errorf("%s: got %q", name, got)
		}
	}
	var decoded status
	if err := json.Unmarshal([]byte(asJSON), &decoded); err != nil || decoded.Nodes[0].Policies[0].Candidates[0].Path != hostile {
		t.Errorf("JSON must keep the value: %v\n%s", err, asJSON)
	}
}
