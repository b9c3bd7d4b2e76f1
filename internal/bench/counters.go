package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// counterFile is a file of a network namespace, and those of its counters that only trouble raises.
type counterFile struct {
	path    string
	base    int
	trouble []string
}

var (
	conntrackCounters = counterFile{"stat/nf_conntrack", 16, []string{"invalid", "insert_failed", "drop", "early_drop"}}
	tcpCounters       = counterFile{"netstat", 10, []string{"TCPSynRetrans", "ListenDrops", "TCPTimeWaitOverflow", "PAWSActive", "EmbryonicRsts"}}
)

func (r *rig) checkCounters() (err error) {
	for i, n := range r.nodes {
		err = errors.Join(err, annotate("the pod of "+n.name, n.pod.do(tcpCounters.check)))
		if r.variant.conntrack[i] {
			err = errors.Join(err, annotate("conntrack on "+n.name, n.do(conntrackCounters.check)))
		}
	}
	return err
}

func (f counterFile) check() error {
	text, err := os.ReadFile("/proc/thread-self/net/" + f.path)
	if err != nil {
		return err
	}
	counters := f.parse(string(text))
	for _, name := range f.trouble {
		if count, known := counters[name]; !known {
			return fmt.Errorf("%s has no %s", f.path, name)
		} else if count > 0 {
			return fmt.Errorf("%s is %d, and should be 0", name, count)
		}
	}
	return nil
}

// parse adds up the columns of numbers under each line of names. Conntrack has a line of numbers for each CPU.
func (f counterFile) parse(text string) map[string]uint64 {
	counters := map[string]uint64{}
	var names []string
	for line := range strings.Lines(text) {
		fields := slices.DeleteFunc(strings.Fields(line), func(field string) bool { return strings.HasSuffix(field, ":") })
		for i, field := range fields {
			count, err := strconv.ParseUint(field, f.base, 64)
			if err != nil {
				names = fields
				break
			} else if i < len(names) {
				counters[names[i]] += count
			}
		}
	}
	return counters
}
