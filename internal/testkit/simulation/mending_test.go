package simulation

import (
	"fmt"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

func (p *process) mends(t *table.Table) mend.Config {
	return mend.Config{Rewriter: rewrite.Rewriter{Table: t, Options: p.options, Pool: p.pool}, Schemas: p.state}
}

// retype turns amount into text, which holds every value, or back into a number, which does not.
// Or it gives a tip a column, or merges gifts into one, which moves values though no column's type changes.
func (p *process) retype() error {
	t, err := p.started()
	if err != nil {
		return err
	}
	dice := p.dice(p.name)
	var request mend.RetypeRequest
	name, kind := pick(dice, "amount", fmt.Sprint("tip", dice.IntN(4))), schema.Long
	if name == "amount" {
		kind = pick(dice, schema.String, schema.Long)
	} else if name == "tip0" {
		request.Renames = []options.Rename{{From: "gift", To: name}}
	}
	request.Hints = []schema.Hint{{Path: []string{name}, Type: schema.Of(kind)}}
	_, err = mend.Retype(p.ctx, p.mends(t), request)
	return err
}

// someFiles is a glob.
func (p *process) someFiles() string {
	random := p.dice(p.name)
	return pick(random, p.folders[0], p.folders[1]+"/[0-3].*", fmt.Sprintf("*/%d.*", random.IntN(7)))
}

func (p *process) unload() error {
	t, err := p.started()
	if err != nil {
		return err
	}
	glob := p.someFiles()
	p.truth.unloads(glob)
	_, err = mend.Unload(p.ctx, p.mends(t), mend.UnloadRequest{Globs: []string{glob}, Sources: []*discovery.Source{p.config().Source}})
	return err
}

func (p *process) replay() error {
	t, err := p.started()
	if err != nil {
		return err
	}
	c := p.config()
	_, err = mend.Replay(p.ctx, p.mends(t), mend.ReplayRequest{
		Globs: []string{p.someFiles()}, Sources: []*discovery.Source{c.Source},
		SourceOf:  func(string) (*discovery.Source, error) { return c.Source, nil },
		NewLoader: func(*discovery.Source) (batch.FileLoader, error) { return c.NewLoader(nil) },
	})
	if err != nil && strings.Contains(err.Error(), "is gone from the source") {
		return nil
	}
	return err
}
