// Package listing finds a source's files by listing it. It knows no ledger.
package listing

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/silt/silt/discovery"
)

var errStopped = errors.New("the listing's reader has stopped")

func isInput(why discovery.Reason) bool { return why == "" }

// Files yields the source's input files after the given key, in key order. It tells passed, if
// that is not nil, of each object that it leaves out, and of each folder that is hidden, can't match the pattern or can't be listed.
func Files(ctx context.Context, source *discovery.Source, after string, passed func(discovery.Reason)) iter.Seq2[discovery.File, error] {
	return files(ctx, newWalker(source, false), after, passed, isInput)
}

// Heeded is Files, with the empty files too if the source heeds them.
func Heeded(ctx context.Context, source *discovery.Source, after string, passed func(discovery.Reason)) iter.Seq2[discovery.File, error] {
	return files(ctx, newWalker(source, false), after, passed, source.Heeds)
}

// All is Files for a caller that must not miss one: a folder that can't be listed is an error.
func All(ctx context.Context, source *discovery.Source) iter.Seq2[discovery.File, error] {
	return files(ctx, newWalker(source, true), "", nil, isInput)
}

func files(ctx context.Context, w *walker, after string, passed func(discovery.Reason), takes func(discovery.Reason) bool) iter.Seq2[discovery.File, error] {
	return func(yield func(discovery.File, error) bool) {
		links, lastHidden := links{source: w.source}, ""
		unmatched := unmatched{source: w.source}
		err := w.walk(ctx, w.source.Prefix(), after, func(e entry) error {
			f := w.source.File(e.Object)
			why := w.source.Check(f)
			switch hidden := hiddenPart(e, why); {
			case e.unlistable != nil:
				why = discovery.Unlistable
				w.source.ReportUnlistable(e.Key, e.unlistable)
			case hidden != "" && hidden == lastHidden:
				return nil // A hidden folder counts once, whether or not the listing went through it.
			case hidden != "":
				why, lastHidden = discovery.Hidden, hidden
			case e.ruledOut && why != discovery.Outside: // What SOURCE or Silt's own folders rule out is Outside.
				why = discovery.PathPattern
			case !takes(why):
			case e.Folder:
				why = cmp.Or(why, discovery.FolderMarker)
			case e.Link != nil && links.repeats(ctx, e.Object):
				why = discovery.Linked
			case yield(f, nil):
				unmatched.anyMatched = true
				return nil
			default:
				return errStopped
			}
			if !unmatched.repeats(e, why) && why != discovery.Outside && passed != nil {
				passed(why)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(discovery.File{}, err)
		}
		if err == nil && after == "" && !unmatched.anyMatched && unmatched.example != "" {
			w.source.ReportNoMatch(ctx, unmatched.example)
		}
	}
}

func hiddenPart(e entry, why discovery.Reason) string {
	if why != discovery.Hidden && why != discovery.FolderMarker {
		return ""
	}
	return discovery.HiddenPart(e.Key)
}

// First returns the source's first files in key order, but for those that wait for a marker.
func First(ctx context.Context, source *discovery.Source, limit int) ([]discovery.File, error) {
	var files []discovery.File
	markers := source.Markers()
	for f, err := range Files(ctx, source, "", nil) {
		if err != nil {
			return nil, err
		}
		if waits, err := markers.Waits(ctx, f.Key); err != nil {
			return nil, err
		} else if waits {
			continue
		}
		if files = append(files, f); len(files) >= limit {
			break
		}
	}
	return files, nil
}
