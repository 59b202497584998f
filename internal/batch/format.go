package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/rescue"
)

// chooseFormat takes the format from the options, or else from the names of the source's first files, or of their members.
func (b *batch) chooseFormat(ctx context.Context) (err error) {
	name := b.config.Options.Format.Name
	if name == "" {
		if name, err = b.detectFormat(ctx); err != nil {
			return err
		}
		b.passOverStrays(name)
	}
	// With no name, every file is empty or a stray, and none will be opened.
	if name != "" {
		if b.kind, err = b.lookupFormat(name); err != nil {
			return refusal.Of(err)
		}
		b.warnOfIdleOptions()
	}
	if err := b.checkHashedTypes(); err != nil {
		return err
	}
	b.policy = fit.Policy(b.config.Options.Schema, b.kind.Traits, append(names(b.own), rescue.CorruptRecordKey)...)
	b.policy.Allows = b.dialect().CanWiden
	b.policy.Reserved = append(b.policy.Reserved, b.request.Table.ReservedNames...)
	return nil
}

// warnOfIdleOptions warns of options that were given but have no effect on this format, such as --sheet on CSV.
func (b *batch) warnOfIdleOptions() {
	o := b.config.Options
	for _, option := range []struct {
		flag   string
		given  bool
		heeded []string
	}{
		{"--sheet", o.Format.Sheet != "", []string{"excel"}},
		{"--skip-footer", o.Format.SkipFooter > 0, []string{"csv", "excel"}},
		{"--keep-envelope", len(o.Format.KeepEnvelope) > 0, []string{"json", "xml"}},
		{"--exclude-columns", b.kind.Name == "text" && len(o.Schema.ExcludeColumns) > 0 && len(o.Schema.ParseJSON) == 0, nil},
	} {
		if option.given && !slices.Contains(option.heeded, b.kind.Name) && b.warner.firstTime("idle "+option.flag) {
			b.config.Log.Warn(fmt.Sprintf("%s has no effect on %s files", option.flag, b.kind.Name))
		}
	}
}

func (b *batch) detectFormat(ctx context.Context) (string, error) {
	if b.request.Format != "" {
		return b.request.Format, nil
	}
	var keys []string
	for _, f := range b.files {
		if f.Size > 0 {
			keys = append(keys, f.Key)
		}
	}
	name, err := formats.Detect(keys)
	if err != nil || name == "" || name == "text" {
		keys = append(keys, b.memberKeys(ctx)...)
		name, err = formats.Detect(keys)
	}
	// A batch may hold only a stray such as notes.txt, as the first after an adoption can. Then the source's first files decide.
	if (err != nil || name == "text") && b.request.Sample != nil {
		const enough = 100
		first, listErr := b.request.Sample(ctx, enough)
		if listErr != nil && !errors.Is(listErr, fs.ErrPermission) {
			return "", fmt.Errorf("listing a sample: %w", listErr)
		}
		for _, f := range first {
			keys = append(keys, f.Key)
		}
		slices.Sort(keys)
		if wider, err := formats.Detect(slices.Compact(keys)); err == nil {
			return wider, nil
		}
	}
	if err != nil {
		return "", refusal.Of(options.Usagef("%v", err))
	}
	return name, nil
}

// memberKeys lists the members of the first few archives, as in a.zip/b.csv. An archive that can't be listed gets its failure
// as its outcome, and is not read again.
func (b *batch) memberKeys(ctx context.Context) (keys []string) {
	const enoughArchives = 4
	listed := 0
	for _, f := range b.files {
		if f.Size == 0 || !formats.IsArchive(f.Key) || listed == enoughArchives {
			continue
		}
		members, failure := b.plan().ListMembers(ctx, f.File)
		switch {
		case failure != nil:
			f.done, f.sampled, f.Reading = true, true, *failure
		case len(members) > 0:
			listed++
		}
		for _, name := range members {
			keys = append(keys, f.Key+"/"+name)
		}
	}
	return keys
}

func (b *batch) passOverStrays(format string) {
	for _, f := range b.files {
		if f.Size > 0 && !f.done && (format == "" || !formats.MayHold(f.Key, format)) {
			f.done, f.sampled, f.Status = true, true, decode.Stray
			f.Err = options.Usagef("the name of %s does not say that it has the format of the other files: give --format to read it", f.URL)
		}
	}
	b.sample = filter(b.sample, func(f *file) bool { return !f.done })
}
