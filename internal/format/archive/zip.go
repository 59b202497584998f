package archive

import (
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
)

// Workbooks are zips too, but their members are no files of data.
var (
	ErrWorkbook       = errors.New("the file is an Excel workbook; load it with --format excel, or save it as CSV")
	ErrBinaryWorkbook = errors.New("the file is a binary workbook (.xlsb), which is not read; save it as .xlsx, and load it with --format excel")
	ErrOpenDocument   = errors.New("the file is an OpenDocument file (.ods), which is not read; save it as .xlsx, and load it with --format excel")
)

const (
	methodBzip2 = 12
	// listingCost is how many times its stored size the list of a zip's members takes in memory, at worst.
	listingCost = 8
)

var unreadMethods = map[uint16]string{9: "Deflate64", 14: "LZMA", 95: "xz", 98: "PPMd"}

var zstdMethod = zstd.ZipDecompressor()

// workbookLinks is the name of a part that every workbook has, and no other Office document.
var workbookLinks = regexp.MustCompile(`(?i)^/?(xl/)?_rels/workbook\d*\.xml\.rels$`)

// Zip is an open zip archive.
type Zip struct{ files []*zip.File }

// OpenZip reads the list of a zip's members, and spends the sizes that it states. No member may then give more.
func OpenZip(in format.Input, o options.Options, allowance *input.Allowance) (*Zip, error) {
	memory := o.Service.WorkingMemory()
	listing := &rationed{ReaderAt: newReadAhead(in, memory), limit: memory / 4 / listingCost, room: in.Room}
	reader, err := zip.NewReader(listing, in.Size)
	switch {
	case listing.exceeded():
		return nil, fmt.Errorf("the zip has so many members that their list takes more than %s; send them in several archives or as tar, or raise --memory-limit",
			display.Bytes(listing.limit))
	case errors.Is(err, zip.ErrFormat):
		return nil, errors.New("the file is cut short or damaged: it starts as a zip or a workbook does, but lacks the list of members that ends one; " +
			"write it again in full, or save it as CSV")
	case err != nil:
		return nil, input.Damaged("archive", err)
	}
	if listing.lifted = true; isJoined(listing, in.Size-int64(len(reader.Comment))) {
		return nil, input.Damaged("archive", errors.New("it is several zips joined, and only one would be read"))
	}
	reader.RegisterDecompressor(methodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	reader.RegisterDecompressor(zstd.ZipMethodWinZip, zstdMethod)
	unclaimed := uint64(in.Size)
	for _, f := range reader.File {
		if err := allowance.Spend(f.UncompressedSize64); err != nil {
			return nil, err
		}
		if f.CompressedSize64 > unclaimed {
			return nil, input.Damaged("archive", errors.New("its members overlap, or it is one part of a split zip"))
		}
		unclaimed -= f.CompressedSize64
	}
	return &Zip{reader.File}, nil
}

// isJoined reports that the zip which ends at an offset does not start where the file does. Its last
// record says where the list of members is, counted from its own start, and that list must lie just before.
func isJoined(file io.ReaderAt, end int64) bool {
	const zip64Records = 56 + 20
	var last [22]byte
	if n, _ := file.ReadAt(last[:], end-int64(len(last))); n < len(last) || string(last[:4]) != "PK\x05\x06" {
		return false
	}
	size, start := binary.LittleEndian.Uint32(last[12:]), binary.LittleEndian.Uint32(last[16:])
	return max(size, start) < math.MaxUint32 && end-int64(len(last))-int64(size)-int64(start) > zip64Records
}

// Open returns the content of a member, whose name may be in any case, or nil if there is none.
func (z *Zip) Open(name string) (io.Reader, error) {
	if f := z.find(name); f != nil {
		content, err := openContent(f)
		return explaining{content}, err
	}
	return nil, nil
}

func (z *Zip) find(name string) *zip.File {
	if i := slices.IndexFunc(z.files, func(f *zip.File) bool { return strings.EqualFold(strings.TrimPrefix(cleanName(f.Name), "/"), name) }); i >= 0 {
		return z.files[i]
	}
	return nil
}

// IsWorkbook reports whether the zip is an .xlsx workbook.
func (z *Zip) IsWorkbook() bool {
	return z.find("[Content_Types].xml") != nil && slices.ContainsFunc(z.files, func(f *zip.File) bool {
		return workbookLinks.MatchString(cleanName(f.Name))
	})
}

// refuseDocument says which kind of workbook the zip is, if it is one.
func (z *Zip) refuseDocument() error {
	switch {
	case z.find("xl/workbook.bin") != nil:
		return ErrBinaryWorkbook
	case z.IsWorkbook():
		return ErrWorkbook
	case z.find("mimetype") != nil && z.find("content.xml") != nil:
		return ErrOpenDocument
	}
	return nil
}

func openContent(f *zip.File) (io.ReadCloser, error) {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		return nil, errors.New("it is encrypted; have the archive sent with no password")
	}
	content, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("it is compressed with zip's method %s, which is not read; zip it again with Deflate",
			strings.TrimSpace(fmt.Sprint(f.Method, " ", unreadMethods[f.Method])))
	} else if err != nil {
		return nil, input.Damaged("archive", err)
	}
	return content, nil
}

type zipEntries struct {
	zip *Zip
	// passed counts the files up to the one in hand.
	passed int
	opened io.ReadCloser
}

func zipMember(f *zip.File) (m Member, ok bool) {
	mode := f.Mode()
	// A file that was zipped from a pipe is marked as one, and has its content all the same.
	return Member{Name: cleanName(f.Name), Size: int64(f.UncompressedSize64), Special: mode&fs.ModeSymlink != 0}, !mode.IsDir() && !strings.HasSuffix(f.Name, `\`)
}

func (z *zipEntries) next() (Member, error) {
	if z.opened != nil {
		_ = z.opened.Close() // this only hands back the decompressor
		z.opened = nil
	}
	for z.passed < len(z.zip.files) {
		z.passed++
		if m, ok := zipMember(z.zip.files[z.passed-1]); ok {
			return m, nil
		}
	}
	return Member{}, io.EOF
}

func (z *zipEntries) content() (_ io.Reader, err error) {
	z.opened, err = openContent(z.zip.files[z.passed-1])
	return z.opened, err
}

// rationed bounds the list of members, which the library reads whole, by the bytes that it may read for it.
type rationed struct {
	io.ReaderAt
	limit, used int64
	room        format.Room
	lifted      bool
}

func (r *rationed) exceeded() bool { return r.used > r.limit }

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if !r.lifted {
		if r.used += int64(len(p)); r.exceeded() {
			return 0, io.ErrShortBuffer
		}
		input.AwaitOnce(r.room, r.used*listingCost)
	}
	return r.ReaderAt.ReadAt(p, offset)
}
