package table

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/silt/silt/state"
)

// A keyed table remembers each delete, so that an older change which comes late does not bring the row back.
// The deletes are a second ledger, with the same runs, filters and merging. An entry's URL is a digest of the key,
// since no value of a deleted row may stay in the state.

// Delete is a remembered delete.
type Delete struct {
	Key KeyDigest
	// Sequence and File say where it stands among the key's changes.
	Sequence, File []byte
}

// entry and deleteOf say which of a ledger entry's fields a delete borrows.
func (d Delete) entry() state.Entry {
	return state.Entry{URL: string(d.Key), State: "deleted", Version: hex.EncodeToString(d.Sequence), Reason: string(d.File)}
}

func deleteOf(e state.Entry) (Delete, error) {
	sequence, err := hex.DecodeString(e.Version)
	return Delete{Key: KeyDigest(e.URL), Sequence: sequence, File: []byte(e.Reason)}, err
}

// KeyDigest stands for a key in the state.
type KeyDigest string

// DigestOf returns the digest of a key's text.
func DigestOf(key []byte) KeyDigest {
	sum := sha256.Sum256(key)
	return KeyDigest(base64.RawURLEncoding.EncodeToString(sum[:16]))
}

// RemembersDeletes reports whether there are any.
func (h *Head) RemembersDeletes() bool { return len(h.Manifest.Keyed.Deletes) > 0 }

// Deletes returns the latest delete of each key that has one.
func (h *Head) Deletes(ctx context.Context, keys []KeyDigest) (map[KeyDigest]Delete, error) {
	urls := make([]string, len(keys))
	for i, key := range keys {
		urls[i] = string(key)
	}
	entries, err := h.table.ledger.Lookup(ctx, h.Manifest.Keyed.Deletes, urls)
	if err != nil {
		return nil, h.explain(ctx, err)
	}
	found := make(map[KeyDigest]Delete, len(entries))
	for _, e := range entries {
		if found[KeyDigest(e.URL)], err = deleteOf(e); err != nil {
			return nil, fmt.Errorf("%w: a remembered delete is damaged: %w", state.ErrUnreadable, err)
		}
	}
	return found, nil
}

// Remember stores deletes for the transaction's Merge, and keeps none in memory. No key may be given twice in one transaction.
func (tx *Transaction) Remember(ctx context.Context, deletes []Delete) (err error) {
	if len(deletes) == 0 {
		return nil
	}
	entries := make([]state.Entry, len(deletes))
	for i, d := range deletes {
		entries[i] = d.entry()
		entries[i].Transaction, entries[i].Seq = tx.id, tx.seq()
	}
	run, err := tx.Head.table.ledger.Write(ctx, tx.seq(), sortedByURL(entries))
	if err == nil {
		tx.deletes, err = tx.keepFew(ctx, append(slices.Clip(tx.deletes), run))
	}
	return err
}
