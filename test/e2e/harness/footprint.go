package harness

import "testing"

// footprint lists all on a node that a network plugin might leave behind.
const footprint = `ip -brief link; ip -brief address; ip rule; ip -6 rule; ip route; ip -6 route
nft list ruleset 2>/dev/null | grep -i sixlane
find /sys/fs/bpf /etc/cni /opt/cni /var/lib/sixlane /run/sixlane -mindepth 1 ! -name '*.debug' 2>/dev/null | sort
grep . /proc/sys/net/ipv[46]/conf/*/forwarding /proc/sys/net/ipv[46]/conf/*/accept_r[ae]* /proc/sys/net/ipv4/conf/*/rp_filter`

// Footprint describes a node, for comparing before an install and after an uninstall.
func Footprint(t testing.TB, node string) string {
	t.Helper()
	output, err := Lab(t).NodeCommand(t.Context(), node, "sh", "-c", footprint).Output()
	Must(t, err)
	return string(output)
}
