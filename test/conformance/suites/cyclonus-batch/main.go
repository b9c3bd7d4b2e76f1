// Command cyclonus-batch is `cyclonus generate` with Cyclonus's batch jobs, for which v0.5.6 has the code but no flag.
// The cases, the probes and the verdicts are all Cyclonus's own.
//
//	cyclonus-batch list
//	cyclonus-batch run VERDICTS PROTOCOL,... NAME...
//
// It adds a line to the file VERDICTS as each case ends: "passed" or "failed", a space, and the name.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/mattfenwick/cyclonus/pkg/cli"
	"github.com/mattfenwick/cyclonus/pkg/connectivity"
	"github.com/mattfenwick/cyclonus/pkg/connectivity/probe"
	"github.com/mattfenwick/cyclonus/pkg/generator"
	"github.com/mattfenwick/cyclonus/pkg/kube"
	corev1 "k8s.io/api/core/v1"
)

// These are the defaults of `cyclonus generate`.
var (
	namespaces = []string{"x", "y", "z"}
	pods       = []string{"a", "b", "c"}
	ports      = []int{80, 81}
)

const podCreationSeconds = 60

var settings = connectivity.InterpreterConfig{
	ResetClusterBeforeTestCase:       true,
	VerifyClusterStateBeforeTestCase: true,
	KubeProbeRetries:                 1,

	// These two are not the defaults, which are false and 5.
	BatchJobs:               true,
	PerturbationWaitSeconds: 2,
}

func main() {
	switch arguments := os.Args[1:]; {
	case slices.Equal(arguments, []string{"list"}):
		for i, testCase := range defaultCases("192.0.2.1") { // No name depends on the address.
			fmt.Println(nameOf(i, testCase))
		}
	case len(arguments) > 3 && arguments[0] == "run":
		if err := run(arguments[1], arguments[2], arguments[3:]); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatal("usage: cyclonus-batch list | run VERDICTS PROTOCOL,... NAME...")
	}
}

// defaultCases builds its ipBlocks around the address of the pod z/c.
func defaultCases(address string) []*generator.TestCase {
	const allowDNS = true
	return generator.NewTestCaseGenerator(allowDNS, address, namespaces, nil, cli.DefaultExcludeTags).GenerateTestCases()
}

// nameOf has the case's number, because descriptions repeat.
func nameOf(index int, testCase *generator.TestCase) string {
	return fmt.Sprintf("case %03d: %s", index+1, testCase.Description)
}

func run(verdictsPath, protocols string, names []string) error {
	verdicts, err := os.Create(verdictsPath)
	if err != nil {
		return err
	}
	defer verdicts.Close()
	cluster, err := connect()
	if err != nil {
		return err
	}
	resources, err := createPods(cluster, protocols)
	if err != nil {
		return err
	}
	zc, err := resources.GetPod("z", "c")
	if err != nil {
		return err
	}

	interpreter := connectivity.NewInterpreter(cluster, resources, &settings)
	var printer connectivity.Printer
	for i, testCase := range defaultCases(zc.IP) {
		name := nameOf(i, testCase)
		if !slices.Contains(names, name) {
			continue
		}
		fmt.Println("starting", name)
		result := interpreter.ExecuteTestCase(testCase)
		if result.Err != nil {
			return fmt.Errorf("%s: %w", name, result.Err)
		}
		printer.PrintTestCaseResult(result)
		verdict := "failed"
		if result.Passed(settings.IgnoreLoopback) {
			verdict = "passed"
		}
		if _, err := fmt.Fprintln(verdicts, verdict, name); err != nil {
			return err
		}
	}
	printer.PrintSummary()
	return nil
}

func createPods(cluster kube.IKubernetes, protocolNames string) (*probe.Resources, error) {
	var protocols []corev1.Protocol
	for name := range strings.SplitSeq(protocolNames, ",") {
		protocol, err := kube.ParseProtocol(name)
		if err != nil {
			return nil, err
		}
		protocols = append(protocols, protocol)
	}
	return probe.NewDefaultResources(cluster, namespaces, pods, ports, protocols, nil, podCreationSeconds, settings.BatchJobs, "")
}
