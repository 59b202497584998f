package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format/archive"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/rescue"
)

// chooseFormat takes the format from the options, or else from the names of the source's first files, or of their members.
func (j *job) chooseFormat(ctx context.Context) (err error) {
	name := j.config.Options.Format.Name
	if name == "" {
		if name, err = j.detectFormat(ctx); err != nil {
			return err
		}
		j.passOverStrays(name)
	}
	// With no name, every file is empty or a stray, and none will be opened.
	if name != "" {
		if j.kind, err = j.lookupFormat(name); err != nil {
			return refusal{err}
		}
		j.warnOfIdleOptions()
	}
	j.policy = evolve.Policy{Options: j.config.Options.Schema, Traits: j.kind.Traits, Reserved: append(names(j.own), rescue.CorruptRecordKey)}
	return nil
}

// warnOfIdleOptions tells of those that would change what is loaded, but that the format does not heed.
func (j *job) warnOfIdleOptions() {
	o := j.config.Options
	for _, option := range []struct {
		flag   string
		given  bool
		heeded []string
	}{
		{"--sheet", o.Format.Sheet != "", []string{"excel"}},
		{"--skip-footer", o.Format.SkipFooter > 0, []string{"csv", "excel"}},
		{"--keep-envelope", len(o.Format.KeepEnvelope) > 0, []string{"json", "xml"}},
		{"--exclude-columns", j.kind.Name == "text" && len(o.Schema.ExcludeColumns) > 0 && len(o.Schema.ParseJSON) == 0, nil},
	} {
		if option.given && !slices.Contains(option.heeded, j.kind.Name) && j.warner.fresh("idle "+option.flag) {
			j.config.Log.Warn(fmt.Sprintf("%s has no effect on %s files", option.flag, j.kind.Name))
		}
	}
}

func (j *job) detectFormat(ctx context.Context) (string, error) {
	if j.request.Format != "" {
		return j.request.Format, nil
	}
	var keys []string
	for _, f := range j.files {
		if f.Size > 0 {
			keys = append(keys, f.Key)
		}
	}
	name, err := formats.Detect(keys)
	if err != nil || name == "" || name == "text" {
		keys = append(keys, j.memberKeys(ctx)...)
		name, err = formats.Detect(keys)
	}
	// A batch may hold nothing but a note, as the first after an adoption can. The source's other files then tell.
	if (err != nil || name == "text") && j.request.Sample != nil {
		const witnesses = 100
		first, listErr := j.request.Sample(ctx, witnesses)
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
		return "", refusal{options.Usagef("%v", err)}
	}
	return name, nil
}

// memberKeys lists the members of the first few archives, as if those were folders. An archive that can't be listed is done with.
func (j *job) memberKeys(ctx context.Context) (keys []string) {
	const enoughArchives = 4
	p, listed := &pass{job: j, passMode: passMode{peek: true}}, 0
	for _, f := range j.files {
		if f.Size == 0 || !formats.IsArchive(f.Key) || listed == enoughArchives {
			continue
		}
		source := p.newSource(ctx, &unit{file: f})
		var members []string
		err := j.guard(f.URL, func() (err error) {
			members, err = listMembers(source, j.config.Options)
			return err
		})
		source.close()
		switch {
		case err != nil:
			f.done, f.sampled = true, true
			f.status, f.err = source.verdict(err)
		case len(members) > 0:
			listed++
		}
		for _, name := range members {
			keys = append(keys, f.Key+"/"+name)
		}
	}
	return keys
}

// listMembers names an archive's first members that may be data.
func listMembers(source *source, o options.Options) (names []string, err error) {
	// A tar can be listed only by unpacking it, so the listing ends at the member that takes it past enoughBytes.
	const enoughMembers, enoughBytes = 100, 16 * mebibyte
	var members archive.Reader
	if err := members.Open(source.archiveInput(nil), o); errors.Is(err, archive.ErrNone) {
		return nil, errors.New("the file is named as an archive, but is no zip or tar; write it again, or name its format with --format")
	} else if err != nil {
		return nil, err
	}
	isZip := members.Names() != nil
	for size := int64(0); len(names) < enoughMembers && (isZip || size < enoughBytes); {
		member, err := members.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		switch role := formats.RoleOf(member.Name, ""); {
		case role == formats.Nested:
			return nil, inMember(member.Name, archive.ErrNested)
		case role == formats.Untelling, role == formats.Other && formats.Named(member.Name) != "":
			names, size = append(names, member.Name), size+member.Size
		}
	}
	return names, nil
}

func (j *job) passOverStrays(format string) {
	for _, f := range j.files {
		if f.Size > 0 && !f.done && (format == "" || !formats.MayHold(f.Key, format)) {
			f.done, f.sampled, f.status = true, true, Stray
			f.err = options.Usagef("the name of %s does not say that it has the format of the other files: give --format to read it", f.URL)
		}
	}
	j.sample = filter(j.sample, func(f *file) bool { return !f.done })
}
