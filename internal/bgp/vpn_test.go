package bgp

import (
	"net/netip"
	"strings"
	"testing"
)

func TestParseAssigned(t *testing.T) {
	// RFC 4364 §4.2.
	for text, want := range map[string]Assigned{
		"0:0":              0,
		"64512:100":        0x0000_fc00_00000064,
		"65535:4294967295": 0x0000_ffff_ffffffff,
		"192.0.2.9:258":    0x0001_c0000209_0102,
		"65536:1":          0x0002_00010000_0001,
		"4294967295:65535": 0x0002_ffffffff_ffff,
	} {
		if got, err := ParseAssigned(text); got != want || err != nil || got.String() != text {
			t.Errorf("%s: got %#016x, which reads %s, and %v; want %#016x", text, uint64(got), got, err, uint64(want))
		}
	}
	for why, texts := range map[string][]string{
		"is not ASN:NUMBER": {"", "1", "1:", ":1", "1:2:3", "-1:1", "1:+1", " 1:1", "1.2:3", "256.0.0.1:1", "::1:1", "4294967296:1", "1:4294967296"},
		"65535 at most":     {"65536:65536", "192.0.2.9:65536"},
	} {
		for _, text := range texts {
			if got, err := ParseAssigned(text); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%q: got %v and %v, want an error that says %q", text, got, err, why)
			}
		}
	}
}

func TestAssignedReads(t *testing.T) {
	for want, assigned := range map[string]Assigned{
		"192.0.2.9:7":        AssignedBy(netip.MustParseAddr("192.0.2.9"), 7),
		"0x0009010203040506": 0x0009_010203040506,
	} {
		if got := assigned.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParseAssigned(f *testing.F) {
	for _, text := range []string{"64512:100", "192.0.2.9:258", "4200000001:07", "::ffff:1.2.3.4:5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseAssigned(text)
		if err != nil {
			return
		}
		if again, err := ParseAssigned(parsed.String()); again != parsed || err != nil {
			t.Fatalf("%q reads %s, which gives %s and %v", text, parsed, again, err)
		}
	})
}
