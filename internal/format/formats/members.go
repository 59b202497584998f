package formats

import (
	"path"
	"slices"
	"strings"
)

// archiveSuffixes may stand beneath a compression suffix, as in a.tar.gz.
var archiveSuffixes = []string{".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst"}

// documentExtensions are those of what is sent along with data, and is no data in any format.
var documentExtensions = []string{
	".pdf", ".doc", ".docx", ".rtf", ".ppt", ".pptx", ".htm", ".html", ".css", ".js", ".png", ".jpg", ".jpeg", ".gif", ".svg",
	".xsd", ".xsl", ".dtd", ".avsc", ".yaml", ".yml", ".ini", ".sql", ".sh", ".py", ".exe", ".sig", ".asc", ".gpg", ".pgp",
}

// IsArchive reports whether a file's name is that of a zip or a tar.
func IsArchive(key string) bool {
	return slices.Contains(archiveSuffixes, path.Ext(uncompressed(key))) && !isLitter(key)
}

// MayHold reports whether a file's name is of a format, or is that of an archive whose members may be.
func MayHold(key, format string) bool {
	named := Named(key)
	return named == format || named == "" && IsArchive(key)
}

// Role is what the name of an archive's member says of it, to a pipeline of some format.
type Role uint8

// The roles of a member.
const (
	// Data has the extension of the pipeline's format.
	Data Role = iota
	// Untelling could be of any format, as orders.dat or orders.txt could.
	Untelling
	// Other is of another format, or a document.
	Other
	// Litter is what archivers and people leave beside data, such as __MACOSX/._a.csv or README.
	Litter
	// Nested is an archive itself.
	Nested
)

// RoleOf judges a member by its path in the archive. With no format, every member that is named for one is Other.
func RoleOf(member, format string) Role {
	hidden := func(step string) bool { return step == "__MACOSX" || strings.HasPrefix(step, ".") && step != ".." }
	switch named := Named(member); {
	case isLitter(member), slices.ContainsFunc(strings.Split(member, "/"), hidden), named == "" && strings.HasPrefix(path.Base(member), "_"):
		return Litter
	case IsArchive(member), slices.Contains([]string{".7z", ".rar"}, extension(member)):
		return Nested
	case named == format && named != "":
		return Data
	case slices.Contains(documentExtensions, extension(member)):
		return Other
	// Any text can be read as lines, and lines that are named as text can be of any format.
	case named == "", named == "text", format == "text" && slices.Contains([]string{"json", "csv", "xml"}, named):
		return Untelling
	}
	return Other
}
