package wiring

import (
	"context"
	"io"
	"log/slog"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/feeds"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// Suggestion is the load that suits a well-known feed.
type Suggestion struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Command string `json:"command"`
	Advice  string `json:"advice,omitempty"`
	// NeedsTable reports that Command has the word TABLE.
	NeedsTable bool `json:"-"`
}

// Suggestions returns one for each feed among a forecast's files. They are only advice, so a file that can't be read gives none, and no error.
func (p *Pipeline) Suggestions(ctx context.Context, f *Forecast) (suggestions []Suggestion) {
	if f.survey == nil {
		return nil
	}
	matches := f.survey.Matches(p.Options, probe{ctx, p})
	spelled := *p
	if len(matches) > 1 {
		spelled.typed.table = "" // Each feed needs a table of its own.
	}
	for _, m := range matches {
		if len(matches) > 1 {
			separateState(&m)
		}
		suggestions = append(suggestions, Suggestion{
			Name: m.Name, Title: m.Title, Advice: m.Advice, Command: spelled.Command("load", m.Options.Flags()...), NeedsTable: spelled.typed.table == "",
		})
	}
	return suggestions
}

// separateState gives one of several feeds its own folder below each location that only one table can use.
func separateState(m *feeds.Match) {
	state := &m.Options.State
	for _, location := range []*string{&state.TableLocation, &state.CheckpointLocation, &state.SchemaLocation} {
		if *location != "" {
			*location = stores.Below(*location, m.Name)
		}
	}
}

// probe implements feeds.Probe.
type probe struct {
	ctx      context.Context
	pipeline *Pipeline
}

func (p probe) Head(file discovery.File) []byte {
	stream, err := p.pipeline.Source.Store.Open(p.ctx, file.Key, storage.Range{})
	if err != nil {
		return nil
	}
	defer stream.Close()
	var unpacker input.Unpacker
	defer unpacker.Close()
	if unpacker.Open(stream, new(input.NewAllowance(file.Size, p.pipeline.Options.Format)), nil) != nil {
		return nil
	}
	head, _ := io.ReadAll(io.LimitReader(&unpacker, feeds.HeadBytes))
	return head
}

func (p probe) Try(file discovery.File, o options.Options) (columns []string, loads bool) {
	trial, err := Open(p.ctx, p.pipeline.typed.source, p.pipeline.typed.table, o, p.pipeline.pool, slog.New(slog.DiscardHandler))
	if err != nil || trial.Source.Check(file) != "" {
		return nil, false
	}
	loader, err := trial.Loader(nil)
	if err != nil {
		return nil, false
	}
	head, err := trial.Table.Head(p.ctx)
	if err != nil {
		return nil, false
	}
	preview, err := loader.Preview(p.ctx, batch.Request{Files: []discovery.File{file}, Table: batch.TableOf(head)}, 0)
	if err != nil {
		return nil, false
	}
	for _, field := range preview.Type.Fields {
		columns = append(columns, field.Name)
	}
	// A real feed has an odd record now and then, and the wrong options spoil most.
	read := preview.Files[0]
	return columns, read.Err == nil && 2*(read.RescuedRows+read.CorruptRows) <= read.Rows
}
