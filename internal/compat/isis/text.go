package isis

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var (
	// pagerMarks are what more, less and a terminal's log leave among the lines.
	pagerMarks = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|[=>])|-- ?(More|MORE) ?--(\(\d+%\))?|\(END\)|[\x00\x07\x08]`)

	areaLine     = regexp.MustCompile(`^Area (\S+):$`)
	levelLine    = regexp.MustCompile(`^IS-IS Level-([12]) link-state database:$`)
	lspLine      = regexp.MustCompile(`^(` + lspIDPattern + `) ?\*? \d+ 0x[0-9a-f]{8} 0x[0-9a-f]{4} (\d+|\(\d+\)?) (\S+)$`)
	countLine    = regexp.MustCompile(`^(\d{1,9}) LSPs$`)
	hostnameLine = regexp.MustCompile(`^[12*] (` + systemIDPattern + `) (.+)$`)
)

func withoutPager(text string) string { return pagerMarks.ReplaceAllString(text, "") }

// squeeze gives up indentation, which pasting does not keep, and the colon that less prompts with.
func squeeze(line string) string {
	return strings.Join(strings.Fields(strings.TrimLeft(line, ": \t\ufeff")), " ")
}

// textReader knows what a line belongs to. Each pointer is nil outside of its part.
type textReader struct {
	db        Database
	area      string
	section   *section
	lsp       *lsp
	adjacency *adjacency
	risk      *risk
}

func parseText(text string) (*Database, error) {
	r := textReader{db: Database{systemIDs: map[string][]string{}}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := r.read(squeeze(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return &r.db, nil
}

// read passes over prompts, and TLVs that say nothing about paths.
func (r *textReader) read(line string) (err error) {
	if m := areaLine.FindStringSubmatch(line); m != nil {
		r.area, r.section, r.lsp = m[1], nil, nil
	} else if m := levelLine.FindStringSubmatch(line); m != nil {
		r.startSection(decimal(m[1]))
	} else if m := hostnameLine.FindStringSubmatch(line); m != nil {
		r.db.systemIDs[m[2]] = append(r.db.systemIDs[m[2]], m[1])
	} else if m := countLine.FindStringSubmatch(line); m != nil && r.section != nil {
		if decimal(m[1]) != len(r.section.lsps) {
			return fmt.Errorf("FRR counts %s LSPs, but the text has %d: copy all of it", m[1], len(r.section.lsps))
		}
		r.section.whole, r.section, r.lsp = true, nil, nil
	} else if m := lspLine.FindStringSubmatch(line); m != nil {
		if r.section == nil {
			r.startSection(2)
		}
		r.lsp, err = newLSP(m[1], m[5], m[6])
		r.section.lsps, r.adjacency, r.risk = append(r.section.lsps, r.lsp), nil, nil
	} else if r.lsp != nil {
		return r.readTLV(line)
	}
	return err
}

func (r *textReader) startSection(level int) {
	r.section, r.lsp = &section{area: r.area, level: level}, nil
	r.db.sections = append(r.db.sections, r.section)
}

// decimal reads up to nine digits that a pattern has matched.
func decimal(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// tlv is one kind of line in an LSP. A line that has its name but not its form is an error, never passed over.
type tlv struct {
	name, form *regexp.Regexp
	read       func(r *textReader, fields []string) error
}

func newTLV(name, rest string, read func(*textReader, []string) error) tlv {
	return tlv{regexp.MustCompile(`^` + name), regexp.MustCompile(`^` + name + rest + `$`), read}
}

var tlvs = []tlv{
	newTLV(`Hostname:`, ` ?(.*)`, func(r *textReader, f []string) error { r.lsp.hostname = f[0]; return nil }),
	newTLV(`MT Router Info: `+ipv6Topology, `( Overload)?(?: Attached)?`, func(r *textReader, f []string) error {
		r.lsp.ipv6Apart, r.lsp.ipv6Overloaded = true, f[0] != ""
		return nil
	}),
	newTLV(`(Extended|IS) Reachability:`, ` (\S+) \(Metric: (\d{1,8})\)()`, (*textReader).readAdjacency),
	newTLV(`(MT) Reachability:`, ` (\S+) \(Metric: (\d{1,8})\) (\S+)`, (*textReader).readAdjacency),
	newTLV(`(?:MT )?IPv6 Reachability:`, ` (\S+) \(Metric: \d+\)( Down)?( External)?(?: (\S+))?`, (*textReader).readPrefix),
	newTLV(`SRv6 Locator:`, ` (\S+) \(Metric: \d+\).*`, func(r *textReader, f []string) error {
		locator, err := netip.ParsePrefix(f[0])
		r.lsp.locators = append(r.lsp.locators, locator)
		return err
	}),
	newTLV(`SRv6 End SID`, ` Endpoint Behavior: ([^,]+), SID value: (\S+)`, func(r *textReader, f []string) error {
		sid, err := netip.ParseAddr(f[1])
		r.lsp.addEndSID(f[0], sid)
		return err
	}),
	newTLV(`SRv6 End\.X SID:`, ` (\S+), Algorithm: ([^,]+),.*()`, ofAdjacency(readEndX)),
	newTLV(`SRv6 Lan End\.X SID:`, ` (\S+), Algorithm: ([^,]+),.* Neighbor-ID: (`+systemIDPattern+`)`, ofAdjacency(readEndX)),
	newTLV(`(Local|Remote) Interface IP(?:v6)? Address\(es\):`, ` (\S+)`, ofAdjacency(readAddress)),
	// FRR prints the average first, and the link's own figures before those for one application.
	newTLV(`(?:Normal|Anomalous) (?:Average|Min/Max) Link Delay:`, ` (\d{1,8})(?: / \d+)? \(micro-sec\)`, ofAdjacency(func(a *adjacency, f []string) error {
		a.delay = cmp.Or(a.delay, decimal(f[0]))
		return nil
	})),
	newTLV(`Shared Risk Link Group:`, ` Neighbor (\S+)`, func(r *textReader, f []string) error {
		r.risk = &risk{}
		r.lsp.risks = append(r.lsp.risks, r.risk)
		return r.risk.to.UnmarshalText([]byte(f[0]))
	}),
	newTLV(`(Interface IP Address|SRLG Values):`, ` ?([\d. ]*)`, (*textReader).readRisk),
}

func (r *textReader) readTLV(line string) error {
	for _, kind := range tlvs {
		if !kind.name.MatchString(line) {
			continue
		}
		if fields := kind.form.FindStringSubmatch(line); fields == nil || kind.read(r, fields[1:]) != nil {
			return fmt.Errorf("%.200q is not as FRR prints it; has the terminal cut or wrapped the line?", line)
		}
		return nil
	}
	return nil
}

var errMisplaced = errors.New("a sub-TLV without its TLV")

func ofAdjacency(read func(*adjacency, []string) error) func(*textReader, []string) error {
	return func(r *textReader, fields []string) error {
		if r.adjacency == nil {
			return errMisplaced
		}
		return read(r.adjacency, fields)
	}
}

func (r *textReader) readAdjacency(f []string) error {
	r.adjacency = &adjacency{narrow: f[0] == "IS", metric: int32(decimal(f[2])), topology: f[3]}
	r.lsp.adjacencies = append(r.lsp.adjacencies, r.adjacency)
	return r.adjacency.to.UnmarshalText([]byte(f[1]))
}

func (r *textReader) readPrefix(f []string) error {
	reached, err := netip.ParsePrefix(f[0])
	if f[3] == "" || f[3] == ipv6Topology {
		r.lsp.prefixes = append(r.lsp.prefixes, prefix{reached, f[1]+f[2] != ""})
	}
	return err
}

func (r *textReader) readRisk(f []string) error {
	switch {
	case r.risk == nil:
		return errMisplaced
	case f[0] == "SRLG Values":
		r.risk.groups = strings.Fields(f[1])
		return nil
	}
	return r.risk.local.UnmarshalText([]byte(f[1]))
}

func readEndX(a *adjacency, f []string) error {
	sid, err := netip.ParseAddr(f[0])
	a.addSID(cmp.Or(f[2], a.to.systemID), f[1], sid)
	return err
}

func readAddress(a *adjacency, f []string) error {
	address, err := netip.ParseAddr(f[1])
	if f[0] == "Local" {
		a.local = append(a.local, address)
	} else {
		a.remote = append(a.remote, address)
	}
	return err
}
