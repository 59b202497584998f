package cdc

import (
	"errors"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/silt/silt/internal/format/formats"
)

// DMS writes a table's changes in their order, one file after another, so a file's name says where its rows belong.
// A column of TimestampColumnName would not: commit times tie, and a full load's are those of the copying, so
// they can be later than a change that the load does not have.

var (
	// fullLoadName has a digit, so that a stray loaded.csv is not taken for rows.
	fullLoadName = regexp.MustCompile(`(?i)^LOAD(\d|[_A-F][^.]*\d)`)
	// changeName is a day, a time and its fraction of a second, as in 20260304-050607123.
	changeName = regexp.MustCompile(`^(\d{8}-\d{6})(\d{0,6})(\D|$)`)

	errTransactions = errors.New("the file is one of DMS's PreserveTransactions, which mixes the rows of many tables: " +
		"turn that setting off, so that each table has a folder")
	errArchive     = errors.New("--cdc dms goes by the name of each file, so it reads no archive: unpack it")
	errUnknownName = errors.New("the file's name is neither that of a DMS full load, such as LOAD00000001.csv, nor that of its changes, " +
		"such as 20260304-050607123.csv, so its place in their order is unknown: keep DMS's names, or leave the file out with --exclude-glob")
)

// dmsChangeOf returns what a file's name says of all its rows. With ownOrder the user has named columns to go by, so any name will do.
func dmsChangeOf(url string, ownOrder bool) (change, error) {
	const fractionDigits = 6
	name := path.Base(url)
	if formats.IsArchive(name) {
		return change{}, errArchive
	}
	if parts := changeName.FindStringSubmatch(name); parts != nil {
		fraction := parts[2] + strings.Repeat("0", fractionDigits-len(parts[2]))
		if written, err := time.Parse("20060102-150405.000000", parts[1]+"."+fraction); err == nil {
			return change{sequence: []byte(strings.Replace(parts[1], "-", "", 1) + fraction), at: written}, nil
		}
	}
	first := change{sequence: []byte(strings.Repeat("0", len("20060102150405")+fractionDigits))}
	switch {
	case fullLoadName.MatchString(name):
		first.op, first.fullLoad = []byte(dmsInsert), true
	case strings.HasPrefix(name, "CDC_TXN"):
		return first, errTransactions
	case !ownOrder:
		return first, errUnknownName
	}
	return first, nil
}
