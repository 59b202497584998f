package stores

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/silt/silt/storage"
)

// A disk can't delete a file on a condition, and between a check and a delete somebody may write new
// content under the name. So the file is first moved aside, where no writer will find it, and checked there:
//
//	in/a.json  ->  in/.silt-aside-RANDOM_VERSION/a.json  ->  deleted if it is at VERSION, or else put back
//
// That path holds all that the last step needs, so after a crash the next listing takes it.
const asidePrefix = ".silt-aside-"

func (l *local) Delete(ctx context.Context, key, version string) error {
	object, err := l.Stat(ctx, key)
	path := filepath.Join(l.dir, filepath.FromSlash(key))
	switch {
	case err != nil:
	case version == "":
		err = os.Remove(path)
	case version != object.Version:
		err = fmt.Errorf("%s: %w", l.URL(key), storage.ErrChanged)
	default:
		err = deleteAtVersion(path, version)
	}
	if absent(err) {
		return nil
	}
	return err
}

func deleteAtVersion(path, version string) error {
	aside, err := moveAside(path, version)
	if err != nil {
		return err
	}
	return settle(aside)
}

func moveAside(path, version string) (aside string, err error) {
	folder := filepath.Join(filepath.Dir(path), asidePrefix+rand.Text()[:10]+"_"+version)
	if err := os.Mkdir(folder, 0o777); err != nil {
		return "", err
	}
	aside = filepath.Join(folder, filepath.Base(path))
	if err = os.Rename(path, aside); err != nil {
		_ = os.Remove(folder)
	}
	return aside, err
}

// settle deletes a file that was moved aside, or puts it back and returns ErrChanged. Several processes may do so at once.
func settle(aside string) error {
	folder, name := filepath.Dir(aside), filepath.Base(aside)
	defer os.Remove(folder)
	id, version, _ := strings.Cut(strings.TrimPrefix(filepath.Base(folder), asidePrefix), "_")
	home := filepath.Dir(folder) + string(filepath.Separator)

	content := aside
	if target, err := os.Readlink(aside); err == nil && !filepath.IsAbs(target) {
		content = home + target
	}
	writing := openForWriting(content) // before the Stat, which then sees the writes of one who has just closed it
	if info, err := os.Stat(content); err == nil && !writing && localObject("", info).Version == version {
		return os.Remove(aside)
	}
	err := putBack(aside, home+name)
	if errors.Is(err, fs.ErrExist) { // A still newer file has the name. The extension is kept, since it tells the format.
		const longestKept = 200
		err = putBack(aside, home+"recovered-"+id+"-"+name[max(0, len(name)-longestKept):])
	}
	if err != nil && !absent(err) {
		return fmt.Errorf("a file with new content could not be put back from %s: %w", aside, err)
	}
	return fmt.Errorf("%s: %w", home+name, storage.ErrChanged)
}

// putBack replaces no file.
func putBack(aside, path string) error {
	moved, err := os.Lstat(aside)
	if err != nil {
		return err
	}
	if err := os.Link(aside, path); err != nil {
		there, err := os.Lstat(path)
		if absent(err) { // The file system has no hard links.
			return os.Rename(aside, path)
		}
		if err != nil || !os.SameFile(moved, there) {
			return fs.ErrExist
		}
	}
	if err := syncDir(filepath.Dir(path)); err != nil {
		return err
	}
	return os.Remove(aside)
}

// settleLeftover finishes a delete that was cut short. A process that may not write here leaves it to one that may.
func settleLeftover(folder string) {
	entries, _ := os.ReadDir(folder)
	if info, err := os.Stat(folder); err == nil && len(entries) == 0 && time.Since(info.ModTime()) > abandonedAfter {
		_ = os.Remove(folder)
	}
	for _, e := range entries {
		_ = settle(filepath.Join(folder, e.Name()))
	}
}
