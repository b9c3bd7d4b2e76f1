package lab

import (
	"errors"

	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// preparePort gives a new port of the caller's network namespace the settings that must come before it is up.
func preparePort(port topology.Port) error {
	switch {
	case port.Unused:
		return silence(port.Interface)
	case port.NoOffloads:
		return host.TurnOffloadsOff(port.Interface)
	}
	return nil
}

// silence keeps the kernel from taking an address on an interface, and from answering there for its others.
func silence(name string) error {
	const neverReply = "8"
	return errors.Join(
		host.SetIPv6(name, "disable_ipv6", "1"),
		host.SetIPv4(name, "arp_ignore", neverReply),
	)
}
