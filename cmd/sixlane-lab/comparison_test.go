package main

import (
	"strings"
	"testing"
)

func TestABadComparisonStartsNoLab(t *testing.T) {
	for arguments, want := range map[string]string{
		"":                         "accepts 1 arg",
		"chart.png":                "must end in .svg",
		"absent/chart.svg":         "cannot write to absent",
		"chart.svg --rounds 1":     "--rounds must be from 2",
		"chart.svg --mtu 9":        "--mtu must be from",
		"chart.svg --set logLevel": "KEY=VALUE",
	} {
		cmd := newRootCommand()
		cmd.SetArgs(strings.Fields("comparison " + arguments))
		if err := cmd.Execute(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("sixlane-lab comparison %s: got %v, want %q", arguments, err, want)
		}
	}
}
