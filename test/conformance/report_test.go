package main

import (
	"errors"
	"io"
	"testing"
)

func TestOnlyPassingEveryTestIsSuccess(t *testing.T) {
	chosen := selection{runnable: []string{"a", "b"}, leftOut: map[string]string{"c": "a reason"}}
	for name, c := range map[string]struct {
		verdicts verdicts
		err      error
		succeeds bool
	}{
		"all passed":         {verdicts{"a": passed, "b": passed, "c": "skipped"}, nil, true},
		"one failed":         {verdicts{"a": passed, "b": "failed"}, nil, false},
		"one skipped itself": {verdicts{"a": passed, "b": "skipped"}, nil, false},
		"one never ran":      {verdicts{"a": passed, "d": passed}, nil, false},
		"the suite crashed":  {verdicts{"a": passed, "b": passed}, errors.New("exit status 2"), false},
	} {
		err := writeReport(io.Discard, []outcome{{selection: chosen, verdicts: c.verdicts, err: c.err}})
		if (err == nil) != c.succeeds {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
