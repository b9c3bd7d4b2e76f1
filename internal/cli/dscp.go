package cli

import (
	"fmt"
	"strconv"
	"strings"

	"sixlane.dev/sixlane/internal/trace"
)

// dscp is the value of --dscp.
type dscp uint8

// dscpNames has those of RFC 2474, 2597, 3246, 5865 and 8622, and the usual ones for 0.
func dscpNames() map[string]dscp {
	names := map[string]dscp{"BE": 0, "DF": 0, "DEFAULT": 0, "LE": 1, "VA": 44, "VOICE-ADMIT": 44, "EF": 46}
	for class := range dscp(8) {
		names[fmt.Sprintf("CS%d", class)] = class << 3
	}
	for class := dscp(1); class <= 4; class++ {
		for drop := dscp(1); drop <= 3; drop++ {
			names[fmt.Sprintf("AF%d%d", class, drop)] = class<<3 | drop<<1
		}
	}
	return names
}

func (d *dscp) String() string { return strconv.Itoa(int(*d)) }
func (d *dscp) Type() string   { return "dscp" }

func (d *dscp) Set(text string) error {
	if named, known := dscpNames()[strings.ToUpper(text)]; known {
		*d = named
		return nil
	}
	number, err := strconv.ParseUint(text, 0, 8)
	if err != nil || number > trace.LargestDSCP {
		return fmt.Errorf("must be from 0 to %d, or EF, AF11 to AF43, CS0 to CS7, VA, LE or BE", trace.LargestDSCP)
	}
	*d = dscp(number)
	return nil
}
