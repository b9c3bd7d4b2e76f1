package agent

import (
	"fmt"
	"os"
	"testing"

	"sixlane.dev/sixlane/internal/config"
)

func TestTunsGoByTheChoiceAndByVhostNet(t *testing.T) {
	for choice, want := range map[config.PodInterfaces]string{
		config.PodsAuto: "[tun af_packet]", config.PodsTun: "[tun refused]", config.PodsAFPacket: "[af_packet af_packet]",
	} {
		var got []string
		for _, vhostNet := range []error{nil, os.ErrNotExist} {
			switch tuns, err := wantsTuns(choice, func() error { return vhostNet }); {
			case err != nil:
				got = append(got, "refused")
			case tuns:
				got = append(got, "tun")
			default:
				got = append(got, "af_packet")
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s, with vhost-net and without: got %s, want %s", choice, got, want)
		}
	}
}
