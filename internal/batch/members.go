package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/silt/silt/internal/format/archive"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/text/spelling"
)

// An archive is one unit. Each of its members is read as a file would be, and their readings are
// summed as those of a large file's parts are. So one member's failure is the whole archive's.
//
// No file is examined beforehand. No format can open an archive, so only a file that failed to open is looked into.

// roster is the account of an archive's members.
type roster struct {
	// read counts those that were loaded.
	read int64
	// litter and others count those that were passed over. Only the others might have been wanted.
	litter, others int64
	firstOther     string
	// untelling reports that some of the others could be of any format.
	untelling bool
}

func (r *roster) passOver(member archive.Member, role formats.Role) {
	if r.others++; r.others == 1 {
		if r.firstOther = spelling.Path(member.Name); member.Special {
			r.firstOther = "the link " + r.firstOther
		}
	}
	r.untelling = r.untelling || role == formats.Untelling
}

// readArchive reads the unit as an archive. If it is none, the error is that of the format, which could not open it.
func (d *decoder) readArchive(ctx, uploads context.Context, source *source, unopened error) error {
	if d.archive == nil {
		d.archive = new(archive.Reader)
	}
	defer d.archive.Close()
	u := d.unit
	// Unless the user or the archive's name says that it is of the format, it may just lie beside the data.
	expected := d.config.Options.Format.Name != "" || formats.Named(u.file.Key) != ""
	err := d.readMembers(ctx, uploads, source, formats.Data)
	switch {
	case errors.Is(err, archive.ErrNone), errors.Is(err, archive.ErrWorkbook) && d.kind.Name == formats.Excel:
		return unopened
	// Beside a.csv, notes.txt is a note. Alone, it is what the user meant by --format csv, or the sender by orders.csv.zip.
	case err == nil && expected && u.members.read == 0 && u.members.untelling:
		err = d.readMembers(ctx, uploads, source, formats.Untelling)
	}
	if err == nil && expected && u.members.read == 0 && u.members.others+u.members.litter > 0 {
		return u.members.nothingToRead(d.kind.Name)
	}
	return err
}

func (r roster) nothingToRead(format string) error {
	if r.others == 0 {
		return fmt.Errorf("the archive holds no %s file, only notes and hidden files", format)
	}
	return fmt.Errorf("the archive holds no %s file, but %s such as %s; to load those, name their format with --format",
		format, display.Count(r.others, "other member"), r.firstOther)
}

// readMembers goes once through the archive, and reads the members of one role.
func (d *decoder) readMembers(ctx, uploads context.Context, source *source, wanted formats.Role) error {
	u := d.unit
	if err := d.archive.Open(d.withRoom(ctx, source.archiveInput(u.notice)), d.config.Options); err != nil {
		return err
	}
	var sum reading
	defer func() { u.reading, d.member = sum, "" }()
	names := d.archive.Names()
	if i := slices.IndexFunc(names, func(name string) bool { return formats.RoleOf(name, d.kind.Name) == formats.Nested }); i >= 0 {
		return inMember(names[i], archive.ErrNested)
	}
	// A limit of no rows asks what a typed file declares, which every member has a say in.
	for u.file.rowLimit <= 0 || sum.rows+sum.corruptRows < u.file.rowLimit {
		member, err := d.archive.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		d.member = spelling.Path(member.Name)
		switch role := formats.RoleOf(member.Name, d.kind.Name); {
		case role == formats.Nested:
			return inMember(member.Name, archive.ErrNested)
		case role == formats.Litter:
			sum.members.litter++
		case role != wanted || member.Special:
			sum.members.passOver(member, role)
		default:
			u.reading = reading{pending: sum.pending}
			if err := d.readMember(ctx, uploads, member); err != nil {
				return inMember(member.Name, err)
			}
			sum.addMember(d.member, &u.reading)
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
	if d.kind.Seeks {
		content = d.archive.Held
	}
	in, err := content()
	if err == nil {
		err = d.open(in)
	}
	if err == nil {
		err = d.readOpened(ctx, uploads)
	}
	if err != nil || d.unit.file.rowLimit >= 0 {
		return err
	}
	if len(folderValues(member.Name)) > 0 && !slices.ContainsFunc(d.config.Options.Schema.MetadataColumns, namesMember) {
		d.unit.notice("key=value folders inside an archive do not become columns; to keep each row's path there: --metadata-columns member=archive_member")
	}
	return d.archive.Verify()
}

func namesMember(c options.MetadataColumn) bool { return c.Fact == options.ArchiveMember }

// reportMembers warns of the members that the batch's archives held in vain.
func (w *warner) reportMembers(j *job) {
	var first *file
	var others int64
	for _, f := range j.files {
		if f.wanted && f.members.others > 0 {
			first, others = cmp.Or(first, f), others+f.members.others
		}
	}
	if others > 0 && w.fresh("archive members") {
		w.log.Warn(fmt.Sprintf("%s: members that are not %s files were passed over, such as %s (%s)",
			first.URL, j.kind.Name, first.members.firstOther, display.Count(others, "member")))
	}
}

// placeOf names the file, and in an archive the member, where a finding's or a notice's topic was first met.
func (f *file) placeOf(topic string) string {
	if member := f.metIn[topic]; member != "" {
		return f.URL + " member " + member
	}
	return f.URL
}

func topicOf(f fit.Finding) string { return string(f.Reason) + " " + f.Column }
