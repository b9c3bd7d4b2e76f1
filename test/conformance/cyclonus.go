package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
)

// cyclonus runs Cyclonus's default cases, through suites/cyclonus-batch.
type cyclonus struct{}

func (cyclonus) images() []recipe { return []recipe{cyclonusImage} }

func (cyclonus) list(ctx context.Context, p programs) ([]string, error) {
	names, err := exec.CommandContext(ctx, p.built("cyclonus-batch"), "list").Output()
	return strings.Split(strings.TrimSpace(string(names)), "\n"), err
}

func (cyclonus) run(ctx context.Context, j job) (verdicts, error) {
	path := j.file(".verdicts")
	runErr := j.execute(ctx, "cyclonus-batch", append([]string{"run", path, j.kernel.protocols()}, j.tests...)...)
	lines, err := os.ReadFile(path)
	found := verdicts{}
	for line := range strings.Lines(string(lines)) {
		verdict, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		found[name] = verdict
	}
	return found, errors.Join(runErr, err)
}
