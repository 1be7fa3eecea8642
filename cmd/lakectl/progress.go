package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/table"
)

// progressDelay keeps a quick command from flashing a bar.
const progressDelay = 200 * time.Millisecond

// progress is the one bar on standard error. Its zero value shows nothing.
type progress struct {
	mu       sync.Mutex
	showFrom time.Time // zero while it is off
	bar      *progressbar.ProgressBar
	title    string
	total    int64
}

// begin turns the bar on, if a person is there to see it.
func (p *progress) begin() {
	if isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		p.showFrom = time.Now().Add(progressDelay)
	}
}

// show sets the bar to done out of total, which is -1 if it is not known.
func (p *progress) show(title string, done, total int64, inBytes bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.showFrom.IsZero() || total == 0 || time.Now().Before(p.showFrom) {
		return
	}
	if p.bar == nil || title != p.title || total != p.total {
		p.clear()
		p.title, p.total = title, total
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(os.Stderr),
			progressbar.OptionSetDescription(output.Printable(title)),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(inBytes),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn harms nothing
}

// titled has a table's progress move the bar.
func (p *progress) titled(title string) table.Option {
	return table.OnProgress(func(at table.Progress) { p.show(title, at.Done, at.Total, false) })
}

// end takes the bar off the screen for good.
func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.showFrom = time.Time{}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
