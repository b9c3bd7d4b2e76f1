package cli

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sixlane.dev/sixlane/internal/bgp"
	injection "sixlane.dev/sixlane/internal/injector"
)

// The longest times that an OPEN can state (RFC 4271 §4.2, RFC 4724 §3).
const (
	maxHoldTime    = math.MaxUint16 * time.Second
	maxRestartTime = 4095 * time.Second
)

type serveFlags struct {
	config                 injection.Config
	routerID, passwordFile string
	peers                  []string
	holdTime, restartTime  time.Duration
}

func newServeCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve --peer NAME=ADDRESS",
		Short: "Run the BGP speaker that sends SR policies",
		Long: "Run the BGP speaker that sends SR policies.\n\n" +
			"It connects to each peer and does not listen, so it needs no root. It keeps its routes in the state file,\n" +
			"and its peers keep them for the restart time while it is away.",
		Example: "  sixlane policy serve --asn 64512 --router-id 192.0.2.1 --peer worker1=fd11::1000 --peer worker2=fd12::1000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.complete()
			if err != nil {
				return err
			}
			return injection.Serve(cmd.Context(), config)
		},
	}
	flags.addTo(cmd.Flags())
	return cmd
}

func (f *serveFlags) addTo(flags *pflag.FlagSet) {
	addSocketFlag(flags, &f.config.Socket)
	flags.StringVar(&f.config.StateFile, "state", injectorFile("injector.json"), "The `file` that keeps the routes")
	flags.Uint32Var(&f.config.ASN, "asn", 64512, "The injector's AS `number`, and that of each peer that states none")
	flags.StringVar(&f.routerID, "router-id", "", "The injector's router ID, written as an IPv4 `address` (default made from the host's name)")
	flags.StringArrayVar(&f.peers, "peer", nil,
		"A `peer`: [NAME=]ADDRESS[,asn=N][,port=N][,source=ADDRESS][,password-file=FILE]; may be repeated")
	flags.StringVar(&f.passwordFile, "password-file", "", "A `file` with the TCP-MD5 key of each peer that states none")
	flags.DurationVar(&f.holdTime, "hold-time", 90*time.Second, "How long a peer may stay silent")
	flags.DurationVar(&f.restartTime, "restart-time", 2*time.Minute, "How long peers keep the routes while the injector is away")
	flags.Uint32Var(&f.config.MaxRoutes, "max-routes", 131072, "The largest `number` of routes for one peer; keep it within the peers' own limits")
}

func (f *serveFlags) complete() (config injection.Config, err error) {
	if err := f.check(); err != nil {
		return config, err
	}
	config = f.config
	if config.RouterID, err = chooseRouterID(f.routerID); err != nil {
		return config, err
	}
	defaults := bgp.Peer{ASN: config.ASN, Port: bgp.Port, MaxHops: math.MaxUint8, HoldTime: f.holdTime, RestartTime: f.restartTime}
	if f.passwordFile != "" {
		if defaults.Password, err = injection.ReadPassword(f.passwordFile); err != nil {
			return config, fmt.Errorf("--password-file: %w", err)
		}
	}
	for _, text := range f.peers {
		peer, err := injection.ParsePeer(text, defaults)
		if err != nil {
			return config, fmt.Errorf("--peer %s: %w", text, err)
		}
		config.Peers = append(config.Peers, peer)
	}
	return config, nil
}

func (f *serveFlags) check() error {
	switch {
	case len(f.peers) == 0:
		return errors.New("give at least one --peer, such as --peer worker1=fd11::1000")
	case f.config.ASN == 0:
		return errors.New("--asn: 0 is reserved")
	case f.holdTime < 3*time.Second || f.holdTime > maxHoldTime:
		return fmt.Errorf("--hold-time must be from 3s to %v", maxHoldTime)
	case f.restartTime != 0 && f.restartTime < time.Second || f.restartTime > maxRestartTime:
		return fmt.Errorf("--restart-time must be 0, or from 1s to %v", maxRestartTime)
	}
	return nil
}

// chooseRouterID defaults to one that outlasts a restart. It need only be unique in the AS (RFC 6286), so it is taken
// from 198.18.0.0/15, which no real router has.
func chooseRouterID(given string) (netip.Addr, error) {
	if given != "" {
		id, err := netip.ParseAddr(given)
		if err != nil || !id.Is4() || id.IsUnspecified() || id.IsMulticast() {
			return id, fmt.Errorf("--router-id: %q is not a unicast IPv4 address", given)
		}
		return id, nil
	}
	host, err := os.Hostname()
	sum := crc32.ChecksumIEEE([]byte(host))
	return netip.AddrFrom4([4]byte{198, 18 + byte(sum>>16)&1, byte(sum >> 8), byte(sum)}), err
}
