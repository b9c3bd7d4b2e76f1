package main

import (
	"errors"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/lab"
)

func newRunCommand(name *string) *cobra.Command {
	var place string
	var inside bool
	cmd := &cobra.Command{
		Use:   "run [--on HOST|pod/NAME] -- COMMAND",
		Short: "Run a program of this machine in the network of a host or a pod",
		Example: `  sixlane-lab run -- kubectl get pods -A
  sixlane-lab run --on r2 -- tcpdump -ni to-r7
  sixlane-lab run --on pod/client -- ip address
  sixlane-lab run --on worker1 --inside -- ls /etc/cni/net.d`,
		RunE: func(_ *cobra.Command, command []string) error {
			if len(command) == 0 {
				return errors.New("run needs a command, as in `sixlane-lab run -- kubectl get nodes`")
			}
			l, err := lab.Open(*name)
			if err != nil {
				return err
			}
			if inside {
				return l.ExecInHost(place, command)
			}
			return l.Exec(place, command)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&place, "on", "master", "a host, pod/NAME or pod/NAMESPACE/NAME")
	cmd.Flags().BoolVar(&inside, "inside", false, "enter all of a host's namespaces, to see its files and processes too")
	return cmd
}
