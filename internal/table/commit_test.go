package table

import (
	"testing"
)

func TestManyCommitsStayCompact(t *testing.T) {
	s := newSite(t)
	s.expect(s.loadMany(s.open(), "f", 45)...)
	if h := s.head(); len(h.Manifest.Runs) >= 8 || h.snapshot.CheckpointsOwed(h.Version) > 0 {
		t.Errorf("%d runs and log %q", len(h.Manifest.Runs), s.keys(s.data, "_delta_log/"))
	}
}
