package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress is a bar on a terminal, and nothing anywhere else. It appears only once the work has taken a moment.
type progress struct {
	terminal io.Writer // nil if there is none
	started  time.Time
	bar      *progressbar.ProgressBar
}

func newProgress(out io.Writer) *progress {
	if file, isFile := out.(*os.File); isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return &progress{terminal: out, started: time.Now()}
	}
	return &progress{}
}

// show draws the bar at a share of the work, from 0 to 1.
func (p *progress) show(share float64, label string) {
	const steps, width, moment = 1000, 20, 300 * time.Millisecond
	if p.terminal == nil || time.Since(p.started) < moment {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(width),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionShowDescriptionAtLineEnd())
	}
	p.bar.Describe(label)
	// A full bar would stop drawing, and a closed loop can add to the work.
	_ = p.bar.Set(min(int(share*steps), steps-1))
}

// clear takes the bar off the screen, so that something else can be printed.
func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
