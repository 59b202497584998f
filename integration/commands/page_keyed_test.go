package commands

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestPageSaysHowFarBehindAKeyedTableIs(t *testing.T) {
	f := newFolder(t)
	changed := time.Now().UTC().Add(-60 * time.Hour)
	f.write("1.json", fmt.Sprintf(`{"<u>id":1,"at":%q}`, changed.Format(time.RFC3339)))
	f.silt("load", "in", "t", "--keys=<u>id", "--sequence-by=at").OK(t)
	process, url := f.serve("ui", "t")
	page := f.request(http.MethodGet, url, "localhost").Body
	for _, want := range []string{"at most 3 days behind the source", "one row for each &lt;u&gt;id", "1 row inserted", changed.Format(time.DateTime)} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	process.Stop(t, syscall.SIGTERM).Expect(t, 0)
}
