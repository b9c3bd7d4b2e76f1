// Package demo has the shows that a newcomer runs first, each in a lab of its own.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/fatih/color"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Show is a demo.
type Show interface {
	// Options describe the lab that it needs.
	Options() lab.Options
	// Introduce says what is about to happen, while the lab starts.
	Introduce()
	// Run plays it in a new lab, and fails unless all happens as it says.
	Run(context.Context, *lab.Lab) error
}

// Stage is where a Show is played.
type Stage struct {
	Out io.Writer
	// Pause is the time to read before each new part.
	Pause time.Duration
	// Program and NameFlag spell the commands to try, as in "sudo bin/sixlane-lab" and " --name mine".
	Program, NameFlag string

	lab *lab.Lab
}

// Colour is left out where the output is not a terminal, or NO_COLOR is set.
var (
	bold   = color.New(color.Bold)
	lit    = color.New(color.Bold, color.FgGreen)
	quoted = color.New(color.FgCyan)
)

func (s *Stage) play(ctx context.Context, l *lab.Lab, parts ...func(context.Context) error) error {
	s.lab = l
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stage) heading(text string) { fmt.Fprintf(s.Out, "\n%s\n\n", bold.Sprint(text)) }

// say prints indented lines.
func (s *Stage) say(format string, arguments ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, arguments...), "\n") {
		fmt.Fprintln(s.Out, strings.TrimRight("   "+line, " "))
	}
}

// try suggests one of the lab's commands.
func (s *Stage) try(why, verb, arguments string) {
	s.say("# %s\n%s\n", why, quoted.Sprintf("%s %s%s%s", s.Program, verb, s.NameFlag, arguments))
}

func (s *Stage) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(s.Pause):
		return nil
	}
}

// apply returns once all that the manifest holds is Ready.
func (s *Stage) apply(ctx context.Context, manifest string) error {
	if _, err := s.kubectl(ctx, manifest, "apply", "--filename=-"); err != nil {
		return err
	}
	_, err := s.kubectl(ctx, manifest, "wait", "--for=condition=Ready", "--timeout=2m", "--filename=-")
	return err
}

func (s *Stage) kubectl(ctx context.Context, input string, arguments ...string) (string, error) {
	return s.command(ctx, input, "kubectl", arguments...)
}

func (s *Stage) command(ctx context.Context, input, program string, arguments ...string) (string, error) {
	return output(s.lab.Command(ctx, topology.Master, program, arguments...), input)
}

func output(cmd *exec.Cmd, input string) (string, error) {
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	printed, err := cmd.Output()
	if err != nil {
		_, command, _ := strings.Cut(cmd.String(), " -- ")
		return "", fmt.Errorf("%s: %w\n%s%s", command, err, printed, bytes.TrimSpace(complaints.Bytes()))
	}
	return string(printed), nil
}
