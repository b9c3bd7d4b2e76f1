package lab

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"sixlane.dev/sixlane/internal/image"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Each node has a registry on its loopback, so that even a pod whose pull policy is Always starts with links down.
const registryAddress = "127.0.0.1:10260"

const containerdSocket = "/run/containerd/containerd.sock"

// ServeRegistry is a node's Registry component. It returns only on failure.
func ServeRegistry(folder string) error {
	return http.ListenAndServe(registryAddress, image.Registry(folder))
}

// LoadImage makes an image available on every node, under any pull policy.
func (l *Lab) LoadImage(ctx context.Context, built image.Image) error {
	if err := l.publish(built); err != nil {
		return err
	}
	return inParallel(l.nodes(), func(node topology.Host) error {
		pull := l.NodeCommand(ctx, node.Name, "ctr", "--namespace=k8s.io", "images", "pull",
			"--hosts-dir="+l.path("registries"), built.Tag.String())
		if err := runQuietly(pull); err != nil {
			return fmt.Errorf("pulling %s on %s: %w", built.Tag, node.Name, err)
		}
		return nil
	})
}

// publish lets nodes pull the image when a pod asks for it.
func (l *Lab) publish(built image.Image) error {
	folder, err := l.reach(l.disk("images"))
	if err != nil {
		return err
	}
	if err := image.Registry(folder).Publish(built); err != nil {
		return fmt.Errorf("publishing %s: %w", built.Tag, err)
	}
	mirror := fmt.Sprintf("server = %q\n[host.%[1]q]\n", "http://"+registryAddress)
	host, _, _ := strings.Cut(built.Tag.String(), "/") // RegistryStr renames docker.io, and containerd does not.
	return writeFiles(l.path("registries", host), map[string]string{"hosts.toml": mirror})
}

func (l *Lab) startRuntimes(ctx context.Context) error {
	if err := inParallel(l.nodes(), func(node topology.Host) error { return l.startRuntime(ctx, node.Name) }); err != nil {
		return err
	}
	for _, build := range l.imagesForEveryNode() {
		built, err := build()
		if err != nil {
			return err
		}
		if err := l.LoadImage(ctx, built); err != nil {
			return err
		}
	}
	coreDNS, err := image.CoreDNS(l.Toolbox.Program("coredns"))
	if err != nil {
		return err
	}
	return l.publish(coreDNS) // It is large, and only one node will pull it.
}

func (l *Lab) imagesForEveryNode() []func() (image.Image, error) {
	tool := l.Toolbox.Program
	builders := []func() (image.Image, error){
		func() (image.Image, error) { return image.Pause(tool("busybox")) },
		func() (image.Image, error) { return image.Tools(tool("busybox"), tool("iperf3")) },
	}
	// A lab without Sixlane gets its image too, if it is built, so that the chart can be installed later.
	if len(missingFrom(l.Options.Programs, "sixlaned", "sixlane-cni")) == 0 {
		builders = append(builders, func() (image.Image, error) { return image.Sixlane(l.Options.Programs) })
	}
	return builders
}

func (l *Lab) startRuntime(ctx context.Context, node string) error {
	if err := l.startAll(node, Registry, Containerd); err != nil {
		return err
	}
	socket, err := l.machine(node).Proc("root", containerdSocket)
	if err != nil {
		return err
	}
	if err := l.waitForListener(ctx, node, "unix", socket); err != nil {
		return err
	}
	return l.waitForListener(ctx, node, "tcp", registryAddress)
}
