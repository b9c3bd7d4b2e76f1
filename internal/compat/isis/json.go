package isis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The JSON form, as of FRR 10.2.
type (
	jsonDatabase struct {
		Areas []struct {
			Area   struct{ Name string }
			Levels []struct {
				ID   int
				LSPs []jsonLSP
			}
		}
	}

	jsonLSP struct {
		LSP      struct{ ID string }
		Holdtime json.RawMessage
		AttPOl   string
		Hostname string
		MT       []struct {
			MTID        int
			OverloadBit bool
		}
		ExtReach      []jsonAdjacency
		OldReachStyle []struct {
			IsReach vertex
			Metric  uint8
		}
		IPv6Reach []struct {
			Prefix         netip.Prefix
			MTName         string
			Down, External bool
		}
		SRv6Locator struct {
			Prefix  netip.Prefix
			SubTLVs struct {
				SRv6EndSID struct {
					EndpointBehavior string
					SIDValue         netip.Addr
				}
			}
		}
		SRLG []struct {
			Neighbor         vertex
			InterfaceAddress netip.Addr
			Values           []json.Number
		}
	}

	jsonAdjacency struct {
		ID                             vertex
		MTName                         string
		Metric                         int32
		LocalIfaceIP, LocalIfaceIPv6   netip.Addr
		RemoteIfaceIP, RemoteIfaceIPv6 netip.Addr
		AvgDelay                       struct{ MicroSec int64 }
		MaxMinDelay                    struct{ MicroSec string }
		SRv6EndXSID, SRv6LanEndxSID    []struct {
			SID                   netip.Addr
			Algorithm, NeighborID string
		}
	}
)

const (
	// ipv6TopologyID is from RFC 5120 §7.5.
	ipv6TopologyID = 2
	// delayMask removes the anomalous bit, which FRR leaves in.
	delayMask = 1<<24 - 1
)

func parseJSON(text string, start int) ([]*section, error) {
	// The versions that have this field write each LSP over the last, or mix two forms of each.
	if strings.Contains(text, `"pdu-len"`) {
		return nil, errors.New("the JSON of FRR before 10.2 is not usable: give the output of `show isis database detail`, without `json`")
	}
	var db jsonDatabase
	if err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&db); err != nil {
		lineAt := func(offset int64) int { return 1 + strings.Count(text[:min(start+int(offset), len(text))], "\n") }
		if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d: not valid JSON: %w", lineAt(syntax.Offset), err)
		}
		if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
			field := strings.ToLower(wrong.Field[strings.LastIndex(wrong.Field, ".")+1:])
			return nil, fmt.Errorf("line %d: FRR never prints this %.80s for %q: give its output unchanged", lineAt(wrong.Offset), wrong.Value, field)
		}
		return nil, fmt.Errorf("not the JSON of FRR's IS-IS database: %.300w", err)
	}
	var sections []*section
	for _, area := range db.Areas {
		for _, level := range area.Levels {
			s := &section{area: area.Area.Name, level: level.ID, whole: true}
			for _, printed := range level.LSPs {
				l, err := printed.lsp()
				if err != nil {
					return nil, fmt.Errorf("%s: %w", s, err)
				}
				s.lsps = append(s.lsps, l)
			}
			sections = append(sections, s)
		}
	}
	return sections, nil
}

func (j jsonLSP) lsp() (*lsp, error) {
	l, err := newLSP(j.LSP.ID, string(j.Holdtime), j.AttPOl)
	if err != nil {
		return nil, err
	}
	l.hostname = j.Hostname
	for _, topology := range j.MT {
		if topology.MTID == ipv6TopologyID {
			l.ipv6Apart, l.ipv6Overloaded = true, topology.OverloadBit
		}
	}
	for _, reach := range j.ExtReach {
		l.adjacencies = append(l.adjacencies, reach.adjacency())
	}
	for _, reach := range j.OldReachStyle {
		l.adjacencies = append(l.adjacencies, &adjacency{to: reach.IsReach, metric: int32(reach.Metric), narrow: true})
	}
	for _, reach := range j.IPv6Reach {
		if reach.MTName == "" || reach.MTName == ipv6Topology {
			l.prefixes = append(l.prefixes, prefix{reach.Prefix, reach.Down || reach.External})
		}
	}
	if locator := j.SRv6Locator; locator.Prefix.IsValid() {
		l.locators = append(l.locators, locator.Prefix)
		if end := locator.SubTLVs.SRv6EndSID; end.SIDValue.IsValid() {
			l.addEndSID(end.EndpointBehavior, end.SIDValue)
		}
	}
	for _, srlg := range j.SRLG {
		shared := &risk{to: srlg.Neighbor, local: srlg.InterfaceAddress}
		for _, group := range srlg.Values {
			shared.groups = append(shared.groups, group.String())
		}
		l.risks = append(l.risks, shared)
	}
	return l, nil
}

func (j jsonAdjacency) adjacency() *adjacency {
	least, _, _ := strings.Cut(j.MaxMinDelay.MicroSec, " ")
	a := &adjacency{
		to: j.ID, topology: j.MTName, metric: j.Metric, delay: cmp.Or(int(j.AvgDelay.MicroSec), decimal(least)) & delayMask,
		local: []netip.Addr{j.LocalIfaceIP, j.LocalIfaceIPv6}, remote: []netip.Addr{j.RemoteIfaceIP, j.RemoteIfaceIPv6},
	}
	for _, end := range slices.Concat(j.SRv6EndXSID, j.SRv6LanEndxSID) {
		a.addSID(cmp.Or(end.NeighborID, j.ID.systemID), end.Algorithm, end.SID)
	}
	return a
}
