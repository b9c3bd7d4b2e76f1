package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"sixlane.dev/sixlane/internal/podbench/report"
)

// benchProgress shows a bar on a terminal, and elsewhere a line for each round.
type benchProgress struct {
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	round    int
}

func newBenchProgress(out io.Writer) *benchProgress {
	file, isFile := out.(*os.File)
	return &benchProgress{out: out, terminal: isFile && term.IsTerminal(int(file.Fd()))}
}

func (p *benchProgress) Step(what string) {
	p.clear()
	fmt.Fprintln(p.out, escapeText(what))
}

func (p *benchProgress) Measuring(c report.Case, round, done, total int) {
	if !p.terminal {
		if round != p.round {
			fmt.Fprintf(p.out, "Round %d: %d of %d measurements are done\n", round, done, total)
		}
		p.round = round
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.out), progressbar.OptionSetWidth(20))
	}
	p.bar.Describe(fmt.Sprintf("Round %d: %-29s", round, c))
	_ = p.bar.Set(done) // A run does not fail for its bar.
}

func (p *benchProgress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
