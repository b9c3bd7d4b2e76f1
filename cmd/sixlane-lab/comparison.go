package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/topology"
	"sixlane.dev/sixlane/internal/podbench"
	"sixlane.dev/sixlane/internal/podbench/report"
)

// contender is a value of the chart's encapsulation, and its name in the picture.
type contender struct{ encapsulation, name string }

// The first is the baseline.
var contenders = []contender{{"ipip", "Sixlane IP-in-IP"}, {"srv6", "Sixlane SRv6"}}

// comparison measures with `sixlane bench` itself, so that anyone can repeat it in a cluster of their own.
type comparison struct {
	picture       string
	values        lab.Values
	method        podbench.Options
	out, progress io.Writer
}

func newComparisonCommand(name *string) *cobra.Command {
	var c comparison
	cmd := &cobra.Command{
		Use:   "comparison FILE.svg",
		Short: "Chart SRv6 against IP-in-IP, for TCP and full-size UDP between IPv4 pods",
		Long: `Chart SRv6 against IP-in-IP, for TCP and full-size UDP between IPv4 pods, in about five minutes.

It makes a lab, named "comparison" unless --name is given, measures, changes the encapsulation, measures again, and removes
the lab. Each encapsulation has its own pod MTU unless --mtu is given. The two runs are saved beside the chart.`,
		Example: "  sixlane-lab comparison chart.svg\n  sixlane-lab comparison chart.svg --mtu 1356 --set locators.routable=true",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.picture, c.out, c.progress = args[0], cmd.OutOrStdout(), cmd.ErrOrStderr()
			if err := c.check(); err != nil {
				return err
			}
			options := lab.Options{Name: "comparison", IPv4Primary: true, Values: c.valuesFor(contenders[0])}
			if cmd.Flags().Changed("name") {
				options.Name = *name
			}
			ctx, stop := untilInterrupted(cmd.Context())
			defer stop()
			l, err := up(ctx, options, c.progress)
			if err != nil {
				return err
			}
			if err = c.run(ctx, l); err != nil && ctx.Err() != nil {
				err = errors.New("interrupted")
			}
			return errors.Join(err, l.Down())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&c.method.Rounds, "rounds", 10, "how often each case is measured")
	flags.DurationVar(&c.method.Duration, "duration", 2*time.Second, "for how long each case is measured in a round")
	flags.IntVar(&c.method.MTU, "mtu", 0, "send no packet larger than this under either encapsulation")
	flags.StringArrayVar((*[]string)(&c.values), "set", nil, "a chart value for both runs, as `KEY=VALUE`; may be repeated")
	return cmd
}

// check finds what would otherwise fail only after the lab has started, or after the last round.
func (c comparison) check() error {
	method := c.method
	method.Tests, method.Paths, method.Families, method.Timeout = report.Tests, report.Paths, report.Families, time.Minute
	if err := method.Check(); err != nil {
		return err
	} else if !strings.HasSuffix(c.picture, ".svg") {
		return fmt.Errorf("the chart's name must end in .svg, unlike %q", c.picture)
	} else if err := unix.Access(filepath.Dir(c.picture), unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", filepath.Dir(c.picture), err)
	}
	return nil
}

func (c comparison) valuesFor(one contender) lab.Values {
	return slices.Concat(c.values, lab.Values{"pods.cidrs={10.244.0.0/16}", "encapsulation=" + one.encapsulation})
}

func (c comparison) run(ctx context.Context, l *lab.Lab) error {
	compare := []string{"sixlane", "bench", "compare"}
	for i, one := range contenders {
		fmt.Fprintf(c.progress, "\nUnder encapsulation=%s\n", one.encapsulation)
		if i > 0 {
			if err := l.Install(ctx, c.valuesFor(one)...); err != nil {
				return err
			}
		}
		saved := strings.TrimSuffix(c.picture, ".svg") + "-" + one.encapsulation + ".json"
		if err := c.measure(ctx, l, one, saved); err != nil {
			return err
		}
		compare = append(compare, saved)
	}
	var picture bytes.Buffer
	if err := errors.Join(c.inLab(ctx, l, c.out, compare...), c.inLab(ctx, l, &picture, append(compare, "--output=svg")...)); err != nil {
		return err
	}
	if err := os.WriteFile(c.picture, picture.Bytes(), 0o644); err != nil {
		return err
	}
	fmt.Fprintln(c.progress, "\nThe chart is", c.picture)
	return nil
}

// measure first waits for every node, since one that cannot use an encapsulation keeps the one it has.
func (c comparison) measure(ctx context.Context, l *lab.Lab, one contender, saved string) error {
	for _, command := range [][]string{
		{"kubectl", "wait", "srnodes", "--all", "--timeout=1m", "--for=jsonpath={.spec.dataPlanes[0].encapsulation}=" + one.encapsulation},
		{"sixlane", "status", "--wait", "--timeout=1m"},
		{
			"sixlane", "bench", "--tests=tcp,udp", "--families=ipv4", "--name", one.name, "--save", saved,
			fmt.Sprint("--rounds=", c.method.Rounds), fmt.Sprint("--duration=", c.method.Duration), fmt.Sprint("--mtu=", c.method.MTU),
		},
	} {
		if err := c.inLab(ctx, l, io.Discard, command...); err != nil {
			return err
		}
	}
	return nil
}

func (c comparison) inLab(ctx context.Context, l *lab.Lab, out io.Writer, command ...string) error {
	cmd := l.Command(ctx, topology.Master, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = out, c.progress
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", command[0], command[1], err)
	}
	return nil
}
