package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sixlane.dev/sixlane/internal/lab"
)

func newLinkCommand(name *string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "link A B up|down|drop|delay MS",
		Short:   "Mend a link, unplug it, have it lose every packet while it stays up, or delay it",
		Example: "  sixlane-lab link r2 r7 down\n  sixlane-lab link worker1 switch drop\n  sixlane-lab link r2 r7 delay 20",
		RunE: func(_ *cobra.Command, args []string) error {
			change, err := parseLinkChange(args)
			if err != nil {
				return err
			}
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			return change(l)
		},
	}
	cmd.SetFlagErrorFunc(explainNegativeDelay)
	return cmd
}

// explainNegativeDelay is for a number that its sign made look like a flag.
func explainNegativeDelay(_ *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if errors.As(err, &unknown) && strings.IndexAny(unknown.GetSpecifiedShortnames(), "0123456789.") == 0 {
		_, err = lab.ParseDelay("-" + unknown.GetSpecifiedShortnames())
	}
	return err
}

func parseLinkChange(args []string) (func(*lab.Lab) error, error) {
	switch {
	case len(args) == 3 && args[2] == "delay":
		return nil, errors.New("delay needs a number of milliseconds, as in `sixlane-lab link r2 r7 delay 20`")
	case len(args) > 3 && args[2] == "delay":
		delay, err := lab.ParseDelay(strings.Join(args[3:], " "))
		return func(l *lab.Lab) error { return l.SetDelay(args[0], args[1], delay) }, err
	case len(args) == 3:
		state, err := lab.ParseLinkState(args[2])
		return func(l *lab.Lab) error { return l.SetLink(args[0], args[1], state) }, err
	}
	return nil, errors.New("link needs two hosts and a state, as in `sixlane-lab link r2 r7 down`")
}
