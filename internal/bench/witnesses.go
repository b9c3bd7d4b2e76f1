package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/rest"

	"sixlane.dev/sixlane/internal/lab"
)

// window is how long a change has to reach the agents and be dealt with.
const window = 150 * time.Millisecond

// witnesses tell what a change costs without asking Sixlane: they are the API server, and the bystanders' kernels.
type witnesses struct {
	lab       *lab.Lab
	apiServer rest.Interface
	// bystanders are the /proc folders of the agents whose entries do not change, by node.
	bystanders map[string]string
}

type cost struct {
	// woken counts the bystanders that the API server sent anything, and bytes is what it sent them.
	woken int
	bytes uint64
	// cpu adds up the time that they all ran.
	cpu time.Duration
	// events are what the API server sent to all who watch ConfigMaps.
	events float64
}

func newWitnesses(l *lab.Lab, bystanders ...string) (*witnesses, error) {
	clientset, err := l.Clientset()
	if err != nil {
		return nil, err
	}
	w := &witnesses{lab: l, apiServer: clientset.Discovery().RESTClient(), bystanders: map[string]string{}}
	for _, node := range bystanders {
		if w.bystanders[node], err = agentProcess(l, node); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *witnesses) observe(ctx context.Context, change func() error) (cost, error) {
	eventsBefore, err := w.watchEvents(ctx)
	if err != nil {
		return cost{}, err
	}
	heardBefore, cpuBefore, err := w.bystanderTotals()
	if err != nil {
		return cost{}, err
	}
	if err := errors.Join(change(), pause(ctx, window)); err != nil {
		return cost{}, err
	}
	heard, cpu, kernelErr := w.bystanderTotals()
	events, apiErr := w.watchEvents(ctx)
	c := cost{cpu: cpu - cpuBefore, events: events - eventsBefore}
	for node := range heard {
		if heard[node] != heardBefore[node] {
			c.woken++
			c.bytes += heard[node] - heardBefore[node]
		}
	}
	return c, errors.Join(kernelErr, apiErr)
}

// watchEvents has no twin for bytes: apiserver_watch_events_sizes counts an event once, however many watch it.
func (w *witnesses) watchEvents(ctx context.Context) (float64, error) {
	const name = "apiserver_watch_events_total"
	metrics, err := w.apiServer.Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading the API server's metrics: %w", err)
	}
	_, rest, found := strings.Cut(string(metrics), "\n"+name+`{group="",resource="configmaps",version="v1"} `)
	if !found {
		return 0, fmt.Errorf("the API server has no %s for ConfigMaps", name)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

func (w *witnesses) bystanderTotals() (heard map[string]uint64, cpu time.Duration, err error) {
	heard = map[string]uint64{}
	for node, agent := range w.bystanders {
		ran, err := timeOnCPU(agent)
		if err != nil {
			return nil, 0, err
		}
		cpu += ran
		if heard[node], err = w.bytesFromAPIServer(node, agent); err != nil {
			return nil, 0, err
		}
	}
	return heard, cpu, nil
}

// bytesFromAPIServer reads the counters of the agent's connections to it, which are those to the Service's port.
func (w *witnesses) bytesFromAPIServer(node, agent string) (received uint64, err error) {
	const https = 443
	var sockets []*netlink.InetDiagTCPInfoResp
	if err := w.lab.Do(node, func() (err error) { sockets, err = netlink.SocketDiagTCPInfo(unix.AF_INET6); return err }); err != nil {
		return 0, fmt.Errorf("listing the sockets of %s: %w", node, err)
	}
	held := openFiles(agent)
	for _, socket := range sockets {
		if socket.InetDiagMsg.ID.DestinationPort == https && held[fmt.Sprintf("socket:[%d]", socket.InetDiagMsg.INode)] {
			received += socket.TCPInfo.Bytes_received
		}
	}
	if received == 0 {
		return 0, fmt.Errorf("the agent of %s has no connection to the API server", node)
	}
	return received, nil
}

// openFiles passes over those that are closed meanwhile.
func openFiles(process string) map[string]bool {
	files := map[string]bool{}
	links, _ := filepath.Glob(process + "/fd/*") // fails only for a bad pattern
	for _, link := range links {
		if file, err := os.Readlink(link); err == nil {
			files[file] = true
		}
	}
	return files
}

// timeOnCPU adds up the scheduler's nanoseconds for each thread. The process's own count is in ticks of 10 ms.
func timeOnCPU(process string) (total time.Duration, err error) {
	threads, _ := filepath.Glob(process + "/task/*/schedstat") // fails only for a bad pattern
	if len(threads) == 0 {
		return 0, fmt.Errorf("%s has no schedstat (CONFIG_SCHED_INFO)", process)
	}
	for _, thread := range threads {
		text, err := os.ReadFile(thread)
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) {
			continue // it has just ended
		}
		var ran time.Duration
		if _, scanErr := fmt.Sscan(string(text), &ran); err != nil || scanErr != nil {
			return 0, fmt.Errorf("reading %s: %w", thread, errors.Join(err, scanErr))
		}
		total += ran
	}
	return total, nil
}
