package lab

import (
	"errors"
	"os"

	"github.com/safchain/ethtool"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// preparePort gives a new port of the caller's network namespace the settings that must come before it is up.
func preparePort(port topology.Port) error {
	switch {
	case port.Unused:
		return silence(port.Interface)
	case port.NoOffloads:
		return finishPackets(port.Interface)
	}
	return nil
}

// silence keeps the kernel from taking an address on an interface, and from answering there for its others.
func silence(name string) error {
	const neverReply = "8"
	return errors.Join(
		os.WriteFile("/proc/sys/net/ipv6/conf/"+name+"/disable_ipv6", []byte("1"), 0),
		os.WriteFile("/proc/sys/net/ipv4/conf/"+name+"/arp_ignore", []byte(neverReply), 0),
	)
}

// finishPackets has an interface send what a wire would carry. Segmentation offloads go with that of checksums.
func finishPackets(name string) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	return tool.Change(name, map[string]bool{"tx-checksum-ip-generic": false, "tx-checksum-sctp": false, "tx-scatter-gather": false})
}
