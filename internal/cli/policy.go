package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	injection "sixlane.dev/sixlane/internal/injector"
)

// textLimit is how many routes are shown as text, unless --limit says otherwise.
const textLimit = 50

func newPolicyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Send SR policies to headends over BGP",
		Long: "Send SR policies to headends over BGP.\n\n" +
			"`serve` is the speaker, and the other commands talk to it over a local socket. None needs a cluster.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	// The root's flags are kubectl's, and would bury ours.
	cmd.SetUsageTemplate(strings.ReplaceAll(cmd.UsageTemplate(), ".HasAvailableInheritedFlags", "false"))
	cmd.AddCommand(newServeCommand(), newInjectCommand(), newWithdrawCommand(), newListCommand())
	return cmd
}

// injectorFile is where the injector keeps a file by default. With no home, as in a system service, it is the machine's.
func injectorFile(name string) string {
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state", "sixlane", name)
	}
	return filepath.Join("/var/lib/sixlane-injector", name)
}

func addSocketFlag(flags *pflag.FlagSet, socket *string) {
	flags.StringVar(socket, "socket", cmp.Or(os.Getenv(injection.SocketVariable), injectorFile("injector.sock")),
		"The `path` of the injector's socket; $"+injection.SocketVariable+" sets the default")
}

// requestFlags are those of every command that asks something of the injector.
type requestFlags struct {
	client   injection.Client
	headends []string
	limit    uint32
	output   format
}

func (f *requestFlags) addTo(cmd *cobra.Command) {
	addSocketFlag(cmd.Flags(), &f.client.Socket)
	addFormatFlag(cmd, &f.output)
	cmd.Flags().StringArrayVar(&f.headends, "headend", nil,
		"Only this `headend`: a peer's name or address, or else a router ID; may be repeated (default all)")
	cmd.Flags().Uint32Var(&f.limit, "limit", textLimit, "Show at most this `number` of routes; 0, as -o json implies, shows all")
}

func (f *requestFlags) shownRoutes(cmd *cobra.Command) int {
	if f.output == formatJSON && !cmd.Flags().Changed("limit") {
		return 0
	}
	return int(f.limit)
}

func (f *requestFlags) change(cmd *cobra.Command, change injection.Change) error {
	change.Headends, change.Limit = f.headends, f.shownRoutes(cmd)
	report, err := f.client.Change(cmd.Context(), change)
	if err != nil {
		return err
	}
	return f.output.print(cmd.OutOrStdout(), changeReport{report})
}

func newListCommand() *cobra.Command {
	var flags requestFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the injector's routes, and which peers were sent each",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := flags.client.List(cmd.Context(), injection.Query{Headends: flags.headends, Limit: flags.shownRoutes(cmd)})
			if err != nil {
				return err
			}
			return flags.output.print(cmd.OutOrStdout(), listReport{report})
		},
	}
	flags.addTo(cmd)
	return cmd
}
