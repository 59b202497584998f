package wiring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/fleet"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/storage"
)

const (
	largestFile = 4 << 20
	// A running process reads its file again this often, on a disk and in a bucket.
	localRereads, bucketRereads = time.Second, 10 * time.Second
	// settleFor is how long changed content must stay the same, since an editor may be part of the way through saving it.
	settleFor = 200 * time.Millisecond
)

// PipelinesFile is a pipelines file as it was first read, and the means to read it again.
type PipelinesFile struct {
	*pipelines.File
	// input has no Path if the file stands for a command's SOURCE and TABLE.
	input   pipelines.Input
	content []byte
	buckets *Buckets
}

// ReadPipelines reads the file that the input names.
func ReadPipelines(ctx context.Context, in pipelines.Input) (_ *PipelinesFile, err error) {
	own := in.Check
	in.Check = func(o options.Options) error {
		if err := checkCatalog(o.State); err != nil || own == nil {
			return err
		}
		return own(o)
	}
	f := &PipelinesFile{input: in, buckets: &Buckets{}}
	if f.content, err = f.read(ctx); err != nil {
		return nil, err
	}
	if f.File, err = pipelines.Parse(f.content, in); err != nil {
		return nil, err
	}
	f.input.Process = options.Settings{}
	maps.Copy(f.input.Process, f.Process)
	return f, nil
}

// RoutedPipeline returns the file that a SOURCE and a TABLE with captures amount to.
func RoutedPipeline(source, table string, o options.Options) (*PipelinesFile, error) {
	if err := checkCatalog(o.State); err != nil {
		return nil, err
	}
	file, err := pipelines.One(source, table, o)
	return &PipelinesFile{File: file, buckets: &Buckets{}}, err
}

// Opener returns one that shares the file's clients.
func (f *PipelinesFile) Opener(pool *memory.Pool, log *slog.Logger) *Opener {
	return &Opener{Buckets: f.buckets, Pool: pool, Log: log}
}

func (f *PipelinesFile) read(ctx context.Context) ([]byte, error) {
	name, _ := stores.CutParams(f.input.Path)
	body, err := f.open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, options.Usagef("there is no pipelines file %s", name)
	} else if err != nil {
		return nil, fmt.Errorf("read the pipelines file: %w", err)
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, largestFile+1))
	if err != nil {
		return nil, fmt.Errorf("read the pipelines file: %w", err)
	} else if len(content) > largestFile {
		return nil, options.Usagef("%s is over %d MiB, so it is no pipelines file", name, largestFile>>20)
	}
	return content, nil
}

func (f *PipelinesFile) open(ctx context.Context) (io.ReadCloser, error) {
	l, err := stores.ParseLocation(f.input.Path)
	if err != nil {
		return nil, options.Usagef("%w", err)
	} else if !stores.IsURL(f.input.Path) {
		if info, err := os.Stat(f.input.Path); err == nil && info.IsDir() {
			return nil, options.Usagef("%s is a folder; to load its files: silt load SOURCE TABLE", f.input.Path)
		}
		return os.Open(f.input.Path)
	}
	folder, key := l.AsFile()
	store, err := f.buckets.open(ctx, folder)
	if err != nil {
		return nil, options.Usagef("%w", err)
	}
	return store.Open(ctx, key, storage.Range{})
}

// Watch passes on each good version of the file until the context ends. It reads the file now and then, and at each signal on asked.
func (f *PipelinesFile) Watch(ctx context.Context, asked <-chan os.Signal, log *slog.Logger, recorder *telemetry.Recorder, take func(fleet.Reload)) {
	var due <-chan time.Time
	// A pipe, such as the shell's <(...), can be read only once.
	info, err := os.Stat(f.input.Path)
	rereads := f.input.Path != "" && (err != nil || info.Mode().IsRegular())
	if rereads {
		every := localRereads
		if stores.IsURL(f.input.Path) {
			every = bucketRereads
		}
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		due = ticker.C
	}
	w := &watch{PipelinesFile: f, log: log, inForce: f.File, seen: f.content}
	for {
		var byHand bool
		select {
		case <-due:
		case <-asked:
			byHand = true
		case <-ctx.Done():
			return
		}
		var changed bool
		if rereads {
			if changed, err = w.reread(ctx, byHand); err != nil && ctx.Err() == nil {
				log.Error("The pipelines file can't be used as it is now, so the last good one stays in force.", "error", err)
			}
			if w.unreadable || w.bad {
				recorder.Add(ctx, telemetry.FailedReloads, 1)
			}
		}
		if changed || byHand {
			take(fleet.Reload{File: w.inForce, Revive: byHand})
		}
	}
}

// watch is what Watch knows between readings.
type watch struct {
	*PipelinesFile
	log     *slog.Logger
	inForce *pipelines.File
	// seen is the content last read, and bad reports that it has a mistake. unreadable reports that the last try failed.
	seen            []byte
	bad, unreadable bool
}

// reread returns an error once for each mistake, or again when it is asked to look.
func (w *watch) reread(ctx context.Context, asked bool) (changed bool, err error) {
	content, err := w.read(ctx)
	if known := w.unreadable; err != nil {
		if w.unreadable = true; known && !asked {
			return false, nil
		}
		return false, err
	}
	if w.unreadable = false; !asked {
		if bytes.Equal(content, w.seen) || outage.Sleep(ctx, settleFor) != nil {
			return false, nil
		}
		if again, _ := w.read(ctx); !bytes.Equal(again, content) {
			return false, nil
		}
	}
	w.seen = content
	file, err := pipelines.Parse(content, w.input)
	if w.bad = err != nil; w.bad {
		return false, err
	}
	// Only the names are logged, since a value may be a secret.
	if names := slices.DeleteFunc(options.Names(), func(name string) bool { return file.Process[name] == w.Process[name] }); len(names) > 0 {
		w.log.Warn("Some options belong to the process, so their new values take effect only when it is started again: " + strings.Join(names, ", ") + ".")
	}
	w.inForce = file
	return true, nil
}
