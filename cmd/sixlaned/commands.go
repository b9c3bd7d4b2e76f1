package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sixlane.dev/sixlane/internal/agent"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/controller"
	"sixlane.dev/sixlane/internal/kube"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/trace"
	"sixlane.dev/sixlane/internal/uninstall"
)

// inCluster makes a command that runs in a pod of the chart, and needs the API server.
func inCluster(use, short string, run func(ctx context.Context, kubernetes *kube.Config, namespace string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			namespace, err := fromChart("POD_NAMESPACE")
			if err != nil {
				return err
			}
			kubernetes, err := kube.InCluster()
			if err != nil {
				return err
			}
			return run(cmd.Context(), kubernetes, namespace)
		},
	}
}

func fromChart(variable string) (string, error) {
	value := os.Getenv(variable)
	if value == "" {
		return "", fmt.Errorf("%s is not set: this command runs in a pod of the chart", variable)
	}
	return value, nil
}

// withConfig makes a command read the chart's values before it runs.
func withConfig(cfg *config.Config, cmd *cobra.Command) *cobra.Command {
	path := cmd.Flags().String("config", "/etc/sixlane/config.yaml", "the chart's values")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		*cfg, err = config.Load(*path)
		return err
	}
	return cmd
}

func agentCommand() *cobra.Command {
	var cfg config.Config
	return withConfig(&cfg, inCluster("agent", "Run this node's network",
		func(ctx context.Context, kubernetes *kube.Config, namespace string) error {
			node, err := fromChart("NODE_NAME")
			if err != nil {
				return err
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return untilStopped(ctx, agent.Run(ctx, agent.Options{
				NodeName: node, Namespace: namespace, Config: cfg, Kubernetes: kubernetes,
				Plugin: filepath.Join(filepath.Dir(self), nodeapi.PluginName),
			}))
		}))
}

func controllerCommand() *cobra.Command {
	var cfg config.Config
	return withConfig(&cfg, inCluster("controller", "Give nodes their addresses, and sum up their reports",
		func(ctx context.Context, kubernetes *kube.Config, namespace string) error {
			return untilStopped(ctx, controller.Run(ctx, kubernetes, namespace, cfg))
		}))
}

func uninstallCommand() *cobra.Command {
	return inCluster("uninstall", "Have every node restored", uninstall.Run)
}

func restoreCommand() *cobra.Command {
	dirs := config.Default().CNI
	cmd := &cobra.Command{
		Use: "restore", Short: "Remove Sixlane from this node, then answer as ready until stopped", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := agent.Restore(dirs); err != nil {
				return err
			}
			slog.Info("the node is restored")
			server := nodeapi.Server{}
			nodeapi.Handle(server, nodeapi.Ready, func(_ context.Context, nothing nodeapi.Nothing, _ *os.File) (nodeapi.Nothing, error) {
				return nothing, nil
			})
			return untilStopped(cmd.Context(), server.Serve(cmd.Context(), nodeapi.Socket))
		},
	}
	cmd.Flags().StringVar(&dirs.BinDir, "cni-bin-dir", dirs.BinDir, "where the runtime looks for plugins")
	cmd.Flags().StringVar(&dirs.ConfDir, "cni-conf-dir", dirs.ConfDir, "where the runtime looks for their configuration")
	return cmd
}

func readyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ready", Short: "Succeed if this node's agent is ready", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := nodeapi.Call[nodeapi.Nothing](nodeapi.Socket, nodeapi.Ready, nodeapi.Nothing{}, nil)
			return err
		},
	}
}

func traceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "trace", Short: "Trace the packet on standard input, for `sixlane trace`", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var packet trace.Packet
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&packet); err != nil {
				return fmt.Errorf("reading the packet: %w", err)
			}
			result, err := nodeapi.Call[trace.Result](nodeapi.Socket, nodeapi.Trace, packet, nil)
			if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
		},
	}
}
