package batch

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/storage"
)

const (
	// keyCheckObject is in the schema store. Its first line is keyCheckVersion, which fixes the function and its rounds.
	keyCheckObject  = "_schemas/hash-key"
	keyCheckVersion = "v1\n"
	keyCheckRounds  = 600_000
)

// keyCheck recognises a key, and is slow to test guesses against.
type keyCheck struct {
	Salt  string `json:"salt"`
	Check []byte `json:"pbkdf2_sha256"`
}

// HashKey keeps a pipeline to one key for --hash-columns, since under two keys equal values would have different hashes.
// The first batch stores a check value of its key. A nil HashKey, that of a pipeline which hashes nothing, accepts anything.
type HashKey struct {
	key     string
	schemas storage.Store
	// passed is the stored object that the key was last found to match, which spares each batch the slow test.
	passed []byte
}

// NewHashKey refuses options that hash without a key. It does no I/O.
func NewHashKey(o options.Schema, schemas storage.Store) (*HashKey, error) {
	switch {
	case len(o.HashColumns) == 0:
		return nil, nil
	case o.HashKey == "":
		return nil, options.Usagef("--hash-columns needs a key: set SILT_HASH_KEY, to the same secret for every run of the pipeline")
	}
	return &HashKey{key: o.HashKey, schemas: schemas}, nil
}

// Check refuses another key than the pipeline's. It writes nothing.
func (k *HashKey) Check(ctx context.Context) error {
	if k == nil {
		return nil
	}
	if err := k.compare(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// guard runs a batch's work between two checks. The second claims the pipeline for the key if none has it yet,
// so of two workers that start with different keys, only one gets to commit.
func (k *HashKey) guard(ctx context.Context, work func(context.Context) error) error {
	if err := k.Check(ctx); err != nil {
		return err
	}
	if err := work(ctx); err != nil || k == nil {
		return err
	}
	if err := k.compare(ctx); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	object, err := k.newObject()
	if err != nil {
		return err
	}
	if err := k.schemas.Create(ctx, keyCheckObject, object); errors.Is(err, fs.ErrExist) {
		return k.compare(ctx)
	} else if err != nil {
		return fmt.Errorf("storing the check value of the hash key: %w", err)
	}
	k.passed = object
	return nil
}

// Replace makes this key the pipeline's. A running worker with the old one stops at its next batch.
func (k *HashKey) Replace(ctx context.Context) error {
	object, err := k.newObject()
	if err != nil {
		return err
	}
	return stores.Put(ctx, k.schemas, keyCheckObject, object)
}

// compare returns fs.ErrNotExist if the pipeline has no key yet.
func (k *HashKey) compare(ctx context.Context) error {
	object, err := stores.ReadAll(ctx, k.schemas, keyCheckObject)
	if err != nil {
		return fmt.Errorf("reading the check value of the hash key: %w", err)
	}
	if k.passed != nil && bytes.Equal(object, k.passed) {
		return nil
	}
	var stored keyCheck
	if body, known := bytes.CutPrefix(object, []byte(keyCheckVersion)); !known || json.Unmarshal(body, &stored) != nil {
		return refusal.Errorf("%s is damaged, or was written by a newer Silt, so the hash key can't be checked. "+
			"Upgrade Silt, or store the key afresh: silt replay TABLE --change-hash-key", k.schemas.URL(keyCheckObject))
	}
	own, err := k.derive(stored.Salt)
	if err != nil {
		return err
	}
	if !hmac.Equal(own.Check, stored.Check) {
		return refusal.Of(options.Usagef("SILT_HASH_KEY is not the key that this pipeline hashes with, so equal values would get different hashes. " +
			"Set it to that key. To change the key on purpose (unless the table's --keys are hashed), and hash the loaded files again: silt replay TABLE '**' --change-hash-key --keep-unloaded"))
	}
	k.passed = object
	return nil
}

func (k *HashKey) derive(salt string) (keyCheck, error) {
	check, err := pbkdf2.Key(sha256.New, k.key, []byte(salt), keyCheckRounds, sha256.Size)
	return keyCheck{salt, check}, err
}

func (k *HashKey) newObject() ([]byte, error) {
	check, err := k.derive(rand.Text())
	return fmt.Appendf(nil, "%s%s\n", keyCheckVersion, spelling.JSON(check)), err
}
