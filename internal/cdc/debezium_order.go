package cdc

import (
	"bytes"
	"strconv"

	"github.com/silt/silt/internal/rows/value"
)

// appendSequence spells an event's place in its database's log, in digits of one width. It appends 0 where the place is unknown.
func appendSequence(dst []byte, source value.Value, snapshot bool) (_ []byte, known bool) {
	start := len(dst)
	switch string(text(source, "connector")) {
	case "postgresql":
		dst, known = appendPostgres(dst, source, snapshot)
	case "mysql", "mariadb":
		dst, known = appendBinlog(dst, source, snapshot)
	case "sqlserver":
		dst, known = appendSQLServer(dst, source, snapshot)
	}
	if !known {
		return append(dst[:start], '0'), false
	}
	return dst, true
}

// The widths of numbers of 32 and 64 bits.
const narrow, wide = 10, 20

func appendPadded(dst []byte, n uint64, width int) []byte {
	var room [wide]byte
	spelled := strconv.AppendUint(room[:0], n, 10)
	for range width - len(spelled) {
		dst = append(dst, '0')
	}
	return append(dst, spelled...)
}

// appendPostgres can't go by the LSN alone. That does order one key's changes, which a row lock keeps apart. But a transaction
// that is open across a snapshot has written below the snapshot's LSN, and the snapshot does not have its changes.
//
// So a snapshot's row stands at the last commit that Debezium had read by then, and before everything if it had read none.
// A change stands at its LSN, or at the last commit before its own if that is later.
func appendPostgres(dst []byte, source value.Value, snapshot bool) (_ []byte, known bool) {
	lsn, known := number(source, "lsn")
	// The field sequence is JSON text: ["last commit","lsn"], with a null for either that is unknown.
	first, _, _ := bytes.Cut(text(source, "sequence"), []byte(","))
	lastCommit, _ := parseNumber(bytes.Trim(first, `[" `), 10)
	place := max(lastCommit, lsn)
	if snapshot {
		if place = lastCommit; lastCommit > 0 {
			lsn = 0
		}
	}
	return appendPadded(appendPadded(dst, place, wide), lsn, wide), known || snapshot
}

// appendBinlog goes by the number of the log's file, the place in it, and the row of that event.
// A snapshot has the place at which the next change will start, so it comes before that one's first row.
func appendBinlog(dst []byte, source value.Value, snapshot bool) (_ []byte, known bool) {
	name := text(source, "file")
	file, hasFile := parseNumber(name[bytes.LastIndexByte(name, '.')+1:], 10)
	position, hasPosition := number(source, "pos")
	row, _ := number(source, "row")
	if row++; snapshot {
		row = 0
	}
	return appendPadded(appendPadded(appendPadded(dst, file, narrow), position, wide), row, narrow), hasFile && hasPosition || snapshot
}

// appendSQLServer goes by the LSN of the commit, that of the change, and the event's number in that. A snapshot has only the first.
func appendSQLServer(dst []byte, source value.Value, snapshot bool) (_ []byte, known bool) {
	known = true
	for _, name := range []string{"commit_lsn", "change_lsn"} {
		// An LSN is three numbers in hexadecimal, as in 00000027:00000758:0005.
		rest := text(source, name)
		for range 3 {
			var part []byte
			part, rest, _ = bytes.Cut(rest, []byte(":"))
			n, found := parseNumber(part, 16)
			dst, known = appendPadded(dst, n, narrow), known && found
		}
	}
	serial, _ := number(source, "event_serial_no")
	return appendPadded(dst, serial, narrow), known || snapshot
}
