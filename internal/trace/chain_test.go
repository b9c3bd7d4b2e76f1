package trace

import (
	"net/netip"
	"testing"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
)

func TestTheClustersRangesRankAsInAPod(t *testing.T) {
	pods, services := cidr.Parse([]string{"10.244.0.0/16"}), cidr.Parse([]string{"10.96.0.0/12"})
	for _, test := range []struct{ route, to, want string }{
		{"0.0.0.0/0", "192.0.2.1", ""},
		{"0.0.0.0/0", "10.244.1.2", "10.244.0.0/16"},
		{"10.0.0.0/8", "10.96.0.7", "10.96.0.0/12"},
		{"10.244.0.0/16", "10.244.1.2", ""},
		{"10.96.0.0/12", "10.96.0.7", "10.96.0.0/12"},
		{"10.96.0.0/24", "10.96.0.7", ""},
		{"::/0", "192.0.2.1", ""},
	} {
		want, _ := netip.ParsePrefix(test.want)
		spec := v1alpha1.ServiceChainSpec{Routes: []v1alpha1.CIDR{v1alpha1.CIDR(test.route)}}
		if got := Outranking(spec, netip.MustParseAddr(test.to), pods, services); got != want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
