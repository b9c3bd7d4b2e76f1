package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"sixlane.dev/sixlane/internal/trace"
)

type family string

const (
	ipv4 family = "IPv4"
	ipv6 family = "IPv6"
)

func familyOf(address netip.Addr) family {
	if address.Is4() {
		return ipv4
	}
	return ipv6
}

// packetFlags describe the packet to trace, but for its addresses.
type packetFlags struct {
	ipv4, ipv6             bool
	protocol               string
	sourcePort, port, size uint16
	dscp                   dscp
	// A Service supplies what was not given.
	protocolGiven, portGiven bool
}

func (p *packetFlags) addTo(flags *pflag.FlagSet) {
	flags.BoolVarP(&p.ipv4, "ipv4", "4", false, "Trace IPv4 only")
	flags.BoolVarP(&p.ipv6, "ipv6", "6", false, "Trace IPv6 only")
	flags.StringVar(&p.protocol, "protocol", "tcp", "tcp, udp, sctp or icmp")
	flags.Uint16Var(&p.port, "port", 80, "The destination port; for a Service, its first")
	flags.Uint16Var(&p.sourcePort, "source-port", 40000, "The source port; vary it to see flows spread over segment lists")
	flags.Var(&p.dscp, "dscp", "The packet's DSCP: a number, or a name such as EF or AF41")
	flags.Uint16Var(&p.size, "size", 0, "The length of the IP packet (default: as small as can be)")
}

func (p *packetFlags) check(flags *pflag.FlagSet) error {
	p.protocolGiven, p.portGiven = flags.Changed("protocol"), flags.Changed("port")
	switch {
	case p.ipv4 && p.ipv6:
		return errors.New("give -4 or -6; with neither, both families are traced")
	case !slices.Contains([]string{"tcp", "udp", "sctp", "icmp"}, p.protocol):
		return fmt.Errorf("--protocol: %q is not tcp, udp, sctp or icmp", p.protocol)
	case p.protocol == "icmp" && (flags.Changed("port") || flags.Changed("source-port")):
		return errors.New("icmp has no ports")
	case p.port == 0 || p.sourcePort == 0:
		return errors.New("a port is from 1 to 65535")
	}
	return nil
}

// choosePort takes a Service's first port that suits the flags, and TCP before the rest.
func (p *packetFlags) choosePort(service end) error {
	var all []string
	var suitable []corev1.ServicePort
	for _, port := range service.ports {
		protocol := strings.ToLower(string(port.Protocol))
		all = append(all, fmt.Sprintf("%d/%s", port.Port, protocol))
		if (!p.protocolGiven || p.protocol == protocol) && (!p.portGiven || int32(p.port) == port.Port) {
			suitable = append(suitable, port)
		}
	}
	if len(suitable) == 0 {
		return fmt.Errorf("%s has no such port; it has %s", service.name, strings.Join(all, ", "))
	}
	port := suitable[max(0, slices.IndexFunc(suitable, func(port corev1.ServicePort) bool { return port.Protocol == corev1.ProtocolTCP }))]
	p.protocol, p.port = strings.ToLower(string(port.Protocol)), uint16(port.Port)
	return nil
}

// packets returns a packet for each family that was asked for and that both ends have.
func (p *packetFlags) packets(source, destination end) ([]trace.Packet, error) {
	if len(destination.ports) > 0 {
		if err := p.choosePort(destination); err != nil {
			return nil, err
		}
	}
	families, wanted := []family{ipv4, ipv6}, "an address of the same family"
	if p.ipv4 {
		families, wanted = []family{ipv4}, "an IPv4 address"
	} else if p.ipv6 {
		families, wanted = []family{ipv6}, "an IPv6 address"
	}
	var packets []trace.Packet
	for _, f := range families {
		from, sourceHas := source.addressIn(f)
		to, destinationHas := destination.addressIn(f)
		if sourceHas && destinationHas {
			packets = append(packets, p.packet(source, from, to))
		}
	}
	if len(packets) == 0 {
		return nil, fmt.Errorf("both ends need %s; the source has %v and the destination %v", wanted, source.addresses, destination.addresses)
	}
	return packets, nil
}

func (p *packetFlags) packet(source end, from, to netip.Addr) trace.Packet {
	packet := trace.Packet{
		Network: source.network, Proxy: source.proxy, Source: from, Destination: to,
		Protocol: p.protocol, DSCP: uint8(p.dscp), Size: int(p.size), FromNode: source.onHost,
	}
	if p.protocol != "icmp" {
		packet.SourcePort, packet.DestinationPort = p.sourcePort, p.port
	}
	return packet
}
