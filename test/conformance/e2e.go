package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// e2e runs the tests of Kubernetes' e2e suite whose names match focus.
type e2e struct {
	focus string
}

func (e2e) images() []recipe { return []recipe{agnhostImage, dnsutilsImage, nginxImage, pauseImage} }

func (e e2e) list(ctx context.Context, p programs) ([]string, error) {
	folder, err := os.MkdirTemp("", "sixlane-conformance-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	report := filepath.Join(folder, "report.json")
	// Given no kubeconfig, the suite would look for the user's own cluster.
	dryRun := exec.CommandContext(ctx, p.built("e2e.test"), "--kubeconfig="+os.DevNull,
		"--ginkgo.dry-run", "--ginkgo.focus="+e.focus, "--ginkgo.json-report="+report)
	if output, err := dryRun.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	found, err := readGinkgoReport(report)
	var names []string
	for name, verdict := range found {
		if verdict == passed { // as is all that a dry run would have run
			names = append(names, name)
		}
	}
	return names, err
}

func (e2e) run(ctx context.Context, j job) (verdicts, error) {
	report := j.file(".json")
	arguments := []string{
		"--procs=" + strconv.Itoa(min(j.processes, len(j.tests))), "--no-color", "--silence-skips", "-v", "--timeout=2h",
		"--output-dir=" + filepath.Dir(report), "--json-report=" + filepath.Base(report),
	}
	for _, test := range j.tests {
		arguments = append(arguments, "--focus="+regexp.QuoteMeta(test)+"$")
	}
	arguments = append(arguments, j.programs.built("e2e.test"), "--", "--provider=skeleton", "--kubeconfig="+j.lab.Kubeconfig())
	runErr := j.execute(ctx, "ginkgo", arguments...)
	found, err := readGinkgoReport(report)
	return found, errors.Join(runErr, err)
}

type ginkgoSpec struct {
	ContainerHierarchyTexts []string
	LeafNodeType            string
	LeafNodeText            string
	State                   string
	Failure                 struct{ Message string }
}

func readGinkgoReport(path string) (verdicts, error) {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var reports []struct{ SpecReports []ginkgoSpec }
	if err := json.Unmarshal(encoded, &reports); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	found := verdicts{}
	for _, report := range reports {
		for _, spec := range report.SpecReports {
			if spec.LeafNodeType == "It" {
				found[strings.Join(append(spec.ContainerHierarchyTexts, spec.LeafNodeText), " ")] = spec.verdict()
			}
		}
	}
	return found, nil
}

func (s ginkgoSpec) verdict() string {
	if s.Failure.Message == "" {
		return s.State
	}
	firstLine, _, _ := strings.Cut(s.Failure.Message, "\n")
	return s.State + ": " + firstLine
}
