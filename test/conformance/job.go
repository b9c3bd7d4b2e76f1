package main

import (
	"context"
	"fmt"
	"os"
	"syscall"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// job is what a runner needs to run some of a suite's tests.
type job struct {
	tests     []string
	lab       *lab.Lab
	programs  programs
	kernel    kernel
	processes int
	// stem is the path of the suite's log and report, less the extension.
	stem string
}

func (j job) file(extension string) string { return j.stem + extension }

// execute runs a built program in the lab's network, with its output in the suite's log.
func (j job) execute(ctx context.Context, program string, arguments ...string) error {
	log, err := os.Create(j.file(".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := j.lab.Command(ctx, topology.Master, j.programs.built(program), arguments...)
	cmd.Stdout, cmd.Stderr = log, log
	// On Ctrl-C Ginkgo would tidy a cluster that is about to go. Removing the lab ends its children.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
