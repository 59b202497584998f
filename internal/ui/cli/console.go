package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/text/display"
)

// console is standard error, which the logs share with the progress bar.
type console struct {
	mu  sync.Mutex
	out io.Writer
	bar *progressbar.ProgressBar
}

// Write takes the bar off the last line first. The next tick draws it again.
func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	return c.out.Write(p)
}

const (
	redrawInterval = 150 * time.Millisecond
	narrowestBar   = 70
)

// showProgress draws a bar of the newest update until stop is called.
// It draws only on a terminal, and only for work that has an end.
func (in *invocation) showProgress() (update func(batch.Progress), stop func()) {
	c, service := in.console, in.options.Service
	var newest atomic.Pointer[batch.Progress]
	newest.Store(&batch.Progress{})
	update = func(p batch.Progress) { newest.Store(&p) }
	if display.TerminalWidth(c.out) < narrowestBar || service.Watch || service.LogFormat == "json" {
		return update, func() {}
	}
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(redrawInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				c.draw(*newest.Load())
			case <-done:
				return
			}
		}
	})
	return update, func() {
		close(done)
		drawing.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.bar != nil {
			_ = c.bar.Clear()
		}
		c.bar = nil
	}
}

func (c *console) draw(p batch.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The total grows while the source is listed, and a bar that has once been full is never drawn again.
	total := max(p.TotalBytes, p.Bytes) + 1
	if c.bar == nil {
		c.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.out), progressbar.OptionSetWidth(16),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true), progressbar.OptionShowDescriptionAtLineEnd())
	}
	c.bar.ChangeMax64(total)
	description := fmt.Sprintf("%s of %s", display.Bytes(p.Bytes), display.Bytes(total-1))
	if p.TotalFiles > 0 {
		description += " in " + display.Count(p.TotalFiles, "file")
	}
	c.bar.Describe(description)
	_ = c.bar.Set64(p.Bytes) // a bar that can't be drawn is no reason to stop a load
}
