package testenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Footprint describes the goroutine's network namespace as the operator's own tools show it: links, addresses,
// routes, permanent neighbours and nftables. Interface indexes and the order of routes are left out.
func Footprint(t testing.TB) []string {
	t.Helper()
	var lines []string
	for _, command := range []string{"ip -brief link", "ip -oneline address", "ip route show table all", "ip neighbour show nud permanent"} {
		for line := range strings.Lines(Run(t, command)) {
			words := strings.Fields(line)
			if strings.HasSuffix(words[0], ":") {
				words = words[1:]
			}
			// The kernel updates a link's operational state, and the routes that follow from it, up to a second late.
			words = slices.DeleteFunc(words, func(word string) bool {
				return slices.Contains([]string{"UP", "DOWN", "UNKNOWN", "LOWERLAYERDOWN", "linkdown"}, word)
			})
			if words[0] != "multicast" {
				lines = append(lines, strings.ReplaceAll(strings.Join(words, " "), "NO-CARRIER,", ""))
			}
		}
	}
	slices.Sort(lines)
	return append(lines, strings.Split(Run(t, "nft list ruleset"), "\n")...)
}

// Sysctls returns the IPv4 and IPv6 settings of every interface, by their paths under /proc/sys/net.
func Sysctls(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("/proc/sys/net/ipv[46]/conf/*/*")
	Must(t, err)
	settings := map[string]string{}
	for _, path := range paths {
		if filepath.Base(path) == "stable_secret" { // unreadable until set
			continue
		}
		value, err := os.ReadFile(path)
		Must(t, err)
		settings[strings.TrimPrefix(path, "/proc/sys/net/")] = strings.TrimSpace(string(value))
	}
	return settings
}

// SetSysctl writes a setting of the goroutine's network namespace, by its path under /proc/sys/net.
func SetSysctl(t testing.TB, path, value string) {
	t.Helper()
	requireIsolation(t)
	Must(t, os.WriteFile(filepath.Join("/proc/sys/net", path), []byte(value), 0))
}
