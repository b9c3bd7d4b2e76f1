// Package report holds what `sixlane bench` measured: a Run, its saved form, and the comparison of several. It does no I/O.
package report

import (
	"fmt"
	"time"
)

// Run is one use of `sixlane bench`. Its JSON form is public, and is what Parse reads.
type Run struct {
	Format
	Setting
	Results []Result `json:"results"`
}

// Setting is all about a Run but its results.
type Setting struct {
	Name       string    `json:"name"`
	Started    time.Time `json:"started"`
	Sixlane    string    `json:"sixlaneVersion"`
	Kubernetes string    `json:"kubernetesVersion"`
	Rounds     int       `json:"rounds"`
	// Seconds is for how long each round counts in each Case.
	Seconds float64 `json:"seconds"`
	Client  Node    `json:"client"`
	Server  Node    `json:"server"`
	// SharedKernel means that both nodes' CPU and memory are those of one machine.
	SharedKernel bool `json:"sharedKernel"`
	// Notes say what was left out, and what to mind in the figures.
	Notes []string `json:"notes"`
}

// Node is where one of the pods ran.
type Node struct {
	Name        string `json:"name"`
	Kernel      string `json:"kernel"`
	Processor   string `json:"processor"`
	CPUs        int    `json:"cpus"`
	MemoryBytes uint64 `json:"memoryBytes"`
}

// Result has each Metric of its Case's Test.
type Result struct {
	Case
	// MTU is the size of the largest packets. Idle has none.
	MTU     int                 `json:"mtu,omitempty"`
	Metrics map[Metric]Estimate `json:"metrics"`
}

// Method says how the figures came about.
func (s Setting) Method() string { return fmt.Sprintf("%d rounds of %g s", s.Rounds, s.Seconds) }

// Hardware describes the machine.
func (n Node) Hardware() string {
	cpus := fmt.Sprintf("%d CPUs", n.CPUs)
	if n.Processor != "" {
		cpus = fmt.Sprintf("%d × %s", n.CPUs, n.Processor)
	}
	return fmt.Sprintf("%s, %.1f GiB, Linux %s", cpus, float64(n.MemoryBytes)/(1<<30), n.Kernel)
}
