package lab

import (
	"errors"
	"fmt"
	"slices"

	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// Component is a server that a host runs outside any pod.
type Component string

// The components of master, of every node, and of every router.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"

	Registry   Component = "registry"
	Containerd Component = "containerd"
	Kubelet    Component = "kubelet"
	KubeProxy  Component = "kube-proxy"

	Zebra Component = "zebra"
	ISIS  Component = "isisd"
)

// Start starts a component that was stopped. It does not wait for it to serve; see WaitReady.
func (l *Lab) Start(host string, component Component) error {
	program, err := l.program(host, component)
	if err != nil {
		return err
	}
	return l.machine(host).Start(program)
}

// Stop kills a component, as a crash would. It stays down until Start.
func (l *Lab) Stop(host string, component Component) error {
	if _, err := l.program(host, component); err != nil {
		return err
	}
	return l.machine(host).Stop(string(component))
}

// Crashes describes the hosts and components that have ended by themselves, if any.
func (l *Lab) Crashes() error {
	machines := []machine.Machine{l.outer()}
	for _, host := range l.Topology.Hosts {
		machines = append(machines, l.machine(host.Name))
	}
	var crashes []error
	for _, m := range machines {
		programs, err := m.Crashed()
		if m == l.outer() || !errors.Is(err, machine.ErrOff) { // The outer machine knows whether a host should be on.
			crashes = append(crashes, err)
		}
		for _, program := range programs {
			crashes = append(crashes, fmt.Errorf("%s on %s has ended, saying:\n%s", program.Name, m.Name, program.LastWords()))
		}
	}
	return errors.Join(crashes...)
}

func (l *Lab) startAll(host string, components ...Component) error {
	for _, component := range components {
		if err := l.Start(host, component); err != nil {
			return err
		}
	}
	return nil
}

func componentsOf(host topology.Host) []Component {
	node := []Component{Registry, Containerd, Kubelet, KubeProxy}
	switch {
	case host.Name == topology.Master:
		return append(node, Etcd, APIServer, ControllerManager, Scheduler)
	case host.Role == topology.Node:
		return node
	case host.Role == topology.Router:
		return []Component{Zebra, ISIS}
	}
	return nil
}

func (l *Lab) program(hostName string, component Component) (machine.Program, error) {
	host, err := l.Topology.Host(hostName)
	if err != nil {
		return machine.Program{}, err
	}
	if !slices.Contains(componentsOf(host), component) {
		return machine.Program{}, fmt.Errorf("%s does not run %s", hostName, component)
	}
	name := string(component)
	program := machine.Program{
		Name: name, Path: l.Toolbox.Program(name), Args: append([]string{name}, l.arguments(hostName, component)...),
		// /tmp is the real machine's, and a crash would leave files in it.
		Env: []string{"PATH=" + l.Toolbox.Bin() + ":" + systemPath, "TMPDIR=/run"},
		Log: l.path("logs", hostName, name+".log"),
	}
	switch component {
	case Registry:
		program.Path, program.Args[0] = machine.Self, "sixlane-lab"
	case Zebra, ISIS:
		program.Env = append(program.Env, "LD_LIBRARY_PATH="+l.Toolbox.FRRLibraries())
	}
	return program, nil
}

func (l *Lab) arguments(host string, component Component) []string {
	file := func(name string) string { return l.path("hosts", host, name) }
	switch component {
	case Registry:
		return []string{"internal", "registry", l.disk("images")}
	case Containerd:
		return []string{"--config=" + file("containerd.toml")}
	case Kubelet:
		return []string{
			"--config=" + file("kubelet.yaml"), "--kubeconfig=" + l.kubeconfig(host),
			"--node-ip=" + commaSeparated(l.NodeAddresses(host)),
		}
	case KubeProxy:
		return []string{"--config=" + file("kube-proxy.yaml")}
	case Zebra:
		return frrArguments(l.path("zebra.conf"))
	case ISIS:
		return frrArguments(file("isisd.conf"))
	}
	return l.controlPlaneArguments(component)
}
