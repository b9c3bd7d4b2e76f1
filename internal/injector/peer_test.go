package injector

import (
	"os"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/testenv"
)

func TestParsePeer(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"key": "open sesame \r\n", "empty": "\n", "long": strings.Repeat("k", 81)} {
		testenv.Must(t, os.WriteFile(name, []byte(content), 0o600))
	}
	defaults := bgp.Peer{ASN: 64512, Port: 179}

	for text, want := range map[string]Peer{
		"worker1=FD11::1000": {"worker1", bgp.Peer{Address: ip("fd11::1000"), ASN: 64512, Port: 179}},
		"FD11:0::1000":       {"fd11::1000", bgp.Peer{Address: ip("fd11::1000"), ASN: 64512, Port: 179}},
		"rr.example=192.0.2.1,asn=4294967295,port=1790,source=192.0.2.2,password-file=key": {
			"rr.example", bgp.Peer{Address: ip("192.0.2.1"), ASN: 4294967295, Port: 1790, Source: ip("192.0.2.2"), Password: "open sesame "},
		},
	} {
		if got, err := ParsePeer(text, defaults); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}

	for text, want := range map[string]string{
		"":                              `"" is not a routable unicast address`,
		"worker1":                       `"worker1" is not a routable unicast address`,
		"a=ff02::1":                     "not a routable unicast address",
		"=fd00::1":                      "cannot name a peer",
		"10.0.0.1=fd00::1":              "cannot name a peer",
		"a=fd00::1,asn=0":               `asn: "0" is not a number from 1 to 4294967295`,
		"a=fd00::1,port=65536":          `port: "65536" is not a number from 1 to 65535`,
		"a=fd00::1,source=192.0.2.2":    "not of the family",
		"a=fd00::1,b=fd00::2":           "b: a peer's options are",
		"a=fd00::1,password-file=empty": "empty holds 0 bytes",
		"a=fd00::1,password-file=long":  "long holds 81 bytes",
		"a=fd00::1,password-file=none":  "no such file",
	} {
		if _, err := ParsePeer(text, defaults); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParsePeer(f *testing.F) {
	f.Add("worker1=fd11::1000,asn=65001,port=1790,source=fd11::1")
	f.Add("::ffff:192.0.2.1")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "password-file") {
			return // It would open any file of this machine.
		}
		peer, err := ParsePeer(text, bgp.Peer{ASN: 1, Port: 1})
		if err != nil {
			return
		}
		_, byName := roster{peer}.find(peer.Name)
		_, byAddress := roster{peer}.find(peer.Address.String())
		if peer.Name == "" || peer.ASN == 0 || peer.Port == 0 || !byName || !byAddress {
			t.Errorf("%q gave %+v", text, peer)
		}
	})
}
