package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/silt/silt/internal/format/archive"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
)

// An archive is one unit. Each of its members is read as a file would be, and their readings are
// summed as those of a large file's parts are. So one member's failure is the whole archive's.
//
// No file is examined beforehand. No format can open an archive, so only a file that failed to open is looked into.

// Members is the account of an archive's members.
type Members struct {
	// read counts those that were loaded.
	read int64
	// Litter and Others count the members that were passed over. Litter is the likes of README and __MACOSX/; Others may be data.
	Litter, Others int64
	FirstOther     string
	// untelling reports that some of the Others have a name that fits any format, such as orders.dat.
	untelling bool
}

func (r *Members) passOver(member archive.Member, role formats.Role) {
	if r.Others++; r.Others == 1 {
		if r.FirstOther = spelling.Path(member.Name); member.Special {
			r.FirstOther = "the link " + r.FirstOther
		}
	}
	r.untelling = r.untelling || role == formats.Untelling
}

// readArchive reads the unit as an archive. If it is none, the error is that of the format, which could not open it.
func (d *decoder) readArchive(ctx, uploads context.Context, source *fileBytes, unopened error) error {
	if d.archive == nil {
		d.archive = new(archive.Reader)
	}
	defer d.archive.Close()
	u := d.unit
	// An archive is expected to hold data only if --format is given or its name has a format, as in orders.csv.zip.
	// Any other may be unrelated to the data, so finding nothing to read in it is no error.
	expected := d.Options.Format.Name != "" || formats.Named(u.file.Key) != ""
	err := d.readMembers(ctx, uploads, source, formats.Data)
	switch {
	case errors.Is(err, archive.ErrNone), errors.Is(err, archive.ErrWorkbook) && d.Format.Name == formats.Excel:
		return unopened
	// A member such as notes.txt is passed over if a.csv is beside it. If no member has the format's extension, it is read as data.
	case err == nil && expected && u.Members.read == 0 && u.Members.untelling:
		err = d.readMembers(ctx, uploads, source, formats.Untelling)
	}
	if err == nil && expected && u.Members.read == 0 && u.Members.Others+u.Members.Litter > 0 {
		return u.Members.nothingToRead(d.Format.Name)
	}
	return err
}

func (r Members) nothingToRead(format string) error {
	if r.Others == 0 {
		return fmt.Errorf("the archive holds no %s file, only notes and hidden files", format)
	}
	return fmt.Errorf("the archive holds no %s file, but %s such as %s; to load those, name their format with --format",
		format, display.Count(r.Others, "other member"), r.FirstOther)
}

// readMembers goes once through the archive, and reads the members of one role.
func (d *decoder) readMembers(ctx, uploads context.Context, source *fileBytes, wanted formats.Role) error {
	u := d.unit
	if err := d.archive.Open(d.withRoom(ctx, source.archiveInput(u.notice)), d.Options); err != nil {
		return err
	}
	var sum Reading
	defer func() { u.Reading, d.member = sum, "" }()
	names := d.archive.Names()
	if i := slices.IndexFunc(names, func(name string) bool { return formats.RoleOf(name, d.Format.Name) == formats.Nested }); i >= 0 {
		return inMember(names[i], archive.ErrNested)
	}
	// A RowLimit of 0 asks only for the declared types, and needs those of every member.
	for u.file.RowLimit <= 0 || sum.Rows+sum.CorruptRows < u.file.RowLimit {
		member, err := d.archive.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		d.member = spelling.Path(member.Name)
		switch role := formats.RoleOf(member.Name, d.Format.Name); {
		case role == formats.Nested:
			return inMember(member.Name, archive.ErrNested)
		case role == formats.Litter:
			sum.Members.Litter++
		case role != wanted || member.Special:
			sum.Members.passOver(member, role)
		default:
			u.Reading = Reading{Pending: sum.Pending, NeedsReread: sum.NeedsReread}
			if err := d.readMember(ctx, uploads, member); err != nil {
				return inMember(member.Name, err)
			}
			sum.addMember(d.member, &u.Reading)
		}
	}
	return nil
}

func inMember(name string, err error) error {
	return fmt.Errorf("member %s: %w", spelling.Path(name), err)
}

func (d *decoder) readMember(ctx, uploads context.Context, member archive.Member) error {
	if member.Size == 0 {
		return nil
	}
	content := d.archive.Stream
	if d.Format.Seeks {
		content = d.archive.Held
	}
	in, err := content()
	if err == nil {
		err = d.open(in)
	}
	if err == nil {
		err = d.readOpened(ctx, uploads)
	}
	if err != nil || d.unit.file.RowLimit >= 0 {
		return err
	}
	if len(FolderValues(member.Name)) > 0 && !slices.ContainsFunc(d.Options.Schema.MetadataColumns, namesMember) {
		d.unit.notice("key=value folders inside an archive do not become columns; to keep each row's path there: --metadata-columns member=archive_member")
	}
	return d.archive.Verify()
}

func namesMember(c options.MetadataColumn) bool { return c.Fact == options.ArchiveMember }

// listMembers names an archive's first members that may be data.
func listMembers(source *fileBytes, o options.Options) (names []string, err error) {
	// A tar can be listed only by unpacking it, so the listing ends at the member that takes it past enoughBytes.
	const enoughMembers, enoughBytes = 100, 16 << 20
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

// ListMembers names an archive's first members that may be data. If the archive can't be listed, it says what became of the file.
func (p Plan) ListMembers(ctx context.Context, f File) (names []string, failure *Reading) {
	p.Peek = true
	source := p.bytesOf(ctx, &unit{file: &f})
	defer source.close()
	err := p.contain(f.URL, func() (err error) {
		names, err = listMembers(source, p.Options)
		return err
	})
	if err != nil {
		failure = new(Reading)
		failure.Status, failure.Err = source.verdict(err)
	}
	return names, failure
}
