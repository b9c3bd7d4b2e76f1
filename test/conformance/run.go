package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/toolbox"
)

func run(ctx context.Context, o options, out io.Writer) error {
	cache, err := toolbox.Find()
	if err != nil {
		return err
	}
	s := session{options: o, programs: programs{cache}, out: out}
	if s.kernel, err = probeKernel(); err != nil {
		return err
	}
	selections, err := selectTests(ctx, o, s.programs, s.kernel)
	if err != nil {
		return err
	}
	if o.list {
		writeList(out, selections)
		return nil
	}
	if !slices.ContainsFunc(selections, func(s selection) bool { return len(s.runnable) > 0 }) {
		writeList(out, selections)
		return errors.New("none of these tests can run here")
	}
	return s.runInLab(ctx, selections)
}

// session is one run of the suites, in one lab.
type session struct {
	options  options
	programs programs
	kernel   kernel
	out      io.Writer
	lab      *lab.Lab
	// logs is a folder that outlives the lab.
	logs string
}

func (s *session) runInLab(ctx context.Context, selections []selection) (err error) {
	fmt.Fprintf(s.out, "Starting the lab %q\n", s.options.lab.Name)
	if s.lab, err = lab.Up(ctx, s.options.lab); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.lab.Down()) }()
	if err := s.loadImages(ctx, selections); err != nil {
		return err
	}
	if s.logs, err = os.MkdirTemp("", "sixlane-conformance-"); err != nil {
		return err
	}
	if err := os.Chmod(s.logs, 0o755); err != nil { // for the user who called sudo
		return err
	}
	fmt.Fprintf(s.out, "Running the tests, with logs in %s; Cyclonus's protocols are %s\n", s.logs, s.kernel.protocols())

	outcomes := s.runSuites(ctx, selections)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if err := errors.Join(writeReport(s.out, outcomes), s.lab.Crashes()); err != nil {
		return errors.Join(fmt.Errorf("%w\nthe logs are in %s", err, s.logs), s.saveLabLogs(ctx))
	}
	return nil
}

func (s *session) loadImages(ctx context.Context, selections []selection) error {
	recipes := map[string]recipe{}
	for _, chosen := range selections {
		for _, r := range chosen.runner.images() {
			recipes[r.name] = r
		}
	}
	for _, r := range recipes {
		built, err := r.build(s.programs)
		if err != nil {
			return fmt.Errorf("assembling %s: %w", r.name, err)
		}
		if err := s.lab.LoadImage(ctx, built); err != nil {
			return err
		}
	}
	return nil
}

// runSuites runs Cyclonus, which takes one case at a time and mostly waits, beside the others.
func (s *session) runSuites(ctx context.Context, selections []selection) []outcome {
	outcomes := make([]outcome, len(selections))
	var beside sync.WaitGroup
	for i, chosen := range selections {
		if chosen.runner == (cyclonus{}) {
			beside.Go(func() { outcomes[i] = s.runSuite(ctx, chosen) })
		}
	}
	for i, chosen := range selections {
		if chosen.runner != (cyclonus{}) {
			outcomes[i] = s.runSuite(ctx, chosen)
		}
	}
	beside.Wait()
	return outcomes
}

func (s *session) runSuite(ctx context.Context, chosen selection) outcome {
	result := outcome{selection: chosen}
	if len(chosen.runnable) == 0 || ctx.Err() != nil {
		return result
	}
	start := time.Now()
	result.verdicts, result.err = chosen.runner.run(ctx, job{
		tests: chosen.runnable, lab: s.lab, programs: s.programs, kernel: s.kernel,
		processes: s.options.processes, stem: filepath.Join(s.logs, chosen.name),
	})
	result.took = time.Since(start).Round(time.Second)
	if ctx.Err() == nil {
		fmt.Fprintf(s.out, "Finished %s in %s: %d of %d failed\n", chosen.name, result.took, len(result.failures()), len(chosen.runnable))
	}
	return result
}

// saveLabLogs keeps the logs of the lab's components and of Sixlane's pods.
func (s *session) saveLabLogs(ctx context.Context) error {
	if err := os.CopyFS(filepath.Join(s.logs, "lab"), os.DirFS(s.lab.Logs())); err != nil {
		return err
	}
	logs, err := s.lab.Command(ctx, "", "kubectl", "logs", "--namespace="+lab.Namespace, "--selector=app.kubernetes.io/name=sixlane",
		"--all-containers", "--prefix", "--tail=-1").CombinedOutput()
	return errors.Join(err, os.WriteFile(filepath.Join(s.logs, "sixlane.log"), logs, 0o644))
}
