package dataplane

import (
	"errors"
	"fmt"
	"testing"
)

func TestFaultsOfInterfacesAreToldFromTheRest(t *testing.T) {
	one, other := InterfaceError{"sxl1", errors.New("no socket")}, InterfaceError{"sxl2", errors.New("no queue")}
	for want, err := range map[string]error{
		"map[] <nil>":                             nil,
		"map[] routes: full":                      fmt.Errorf("routes: %w", errors.New("full")),
		"map[sxl1:no socket] <nil>":               one,
		"map[sxl1:no socket sxl2:no queue] <nil>": fmt.Errorf("VPP: %w", errors.Join(one, errors.Join(other))),
		"map[sxl2:no queue] full":                 errors.Join(errors.New("full"), fmt.Errorf("pods: %w", other)),
	} {
		if got := fmt.Sprint(SplitFaults(err)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
