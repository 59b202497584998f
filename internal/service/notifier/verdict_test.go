package notifier

import (
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
)

func TestDigestTellsNewMetadataFromNewContent(t *testing.T) {
	file := discovery.File{Version: "2", Digest: "sum", Size: 1}
	for _, c := range []struct {
		entry state.Entry
		want  Verdict
	}{
		{state.Entry{State: state.Loaded, Version: "1", LoadedVersion: "1", Digest: "sum"}, Known},
		{state.Entry{State: state.Loaded, Version: "1", LoadedVersion: "1", Digest: "other"}, Overwritten},
		{state.Entry{State: state.Changed, Version: "1", LoadedVersion: "0", Digest: "sum"}, Overwritten},
		{state.Entry{State: state.Skipped, Version: "1", Digest: "sum"}, Known},
		{state.Entry{State: state.Failed, Version: "1", Digest: "sum"}, Wanted},
		{state.Entry{Version: "1", LoadedVersion: "1", Digest: "sum"}.Unload(""), Known},
		{state.Entry{Version: "1", LoadedVersion: "1", Digest: "other"}.Unload(""), Wanted},
		// It had changed, and has been put back as it was loaded.
		{state.Entry{Version: "3", LoadedVersion: "2"}.Unload(""), Known},
		{state.Entry{Version: state.AnyVersion, LoadedVersion: state.AnyVersion}.Unload(""), Known},
		// Format 1 ledgers may have no digests.
		{state.Entry{State: state.Loaded, Version: "2", LoadedVersion: "2"}, Known},
		{state.Entry{State: state.Loaded, Version: "1", LoadedVersion: "1"}, Overwritten},
	} {
		if got := Judge(file, c.entry, options.OverwriteAppend); got != c.want {
			t.Errorf("%+v: verdict %d, want %d", c.entry, got, c.want)
		}
	}
}
