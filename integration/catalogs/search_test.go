package catalogs

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// mistaken is a secret that a user has put where it does not belong.
const mistaken = "Zhunter2"

// secrets must be in nothing that Silt prints or stores.
func (s *site) secrets() []string {
	secrets := []string{standin.UnityToken, mistaken}
	for _, variable := range standin.Env() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_KEY") {
			secrets = append(secrets, value)
		}
	}
	return append(secrets, s.front.handedOut()...)
}

// objects returns the content of all that Silt has written, by URL.
func (s *site) objects() map[string][]byte {
	s.Helper()
	objects := map[string][]byte{}
	for _, store := range s.written {
		for o, err := range store.List(s.Context(), storage.Query{}) {
			s.ok(err)
			objects[store.URL(o.Key)], err = stores.ReadAll(s.Context(), store, o.Key)
			s.ok(err)
		}
	}
	return objects
}

// expectNoWrite fails if the work changes a file, or the catalog.
func (s *site) expectNoWrite(work func()) {
	s.Helper()
	before, changes := s.objects(), s.front.changeCount()
	work()
	if after := s.objects(); !maps.EqualFunc(before, after, slices.Equal) || s.front.changeCount() != changes {
		s.Errorf("%d changes were sent to the catalog, and the files went from\n%q to\n%q",
			s.front.changeCount()-changes, slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}

// placesOf returns the objects that have any of the texts in their name, their bytes, or their records if they are Parquet or Avro.
func (s *site) placesOf(texts ...string) (urls []string) {
	s.Helper()
	oracle.Python(s, `
import base64, io, fastavro, pyarrow.parquet as pq
result = []
for url, content in args["objects"].items():
    content = base64.b64decode(content or "")
    text = url + str(content)
    if url.endswith(".parquet"):
        text += str(pq.ParquetFile(io.BytesIO(content)).read().to_pylist())
    elif url.endswith(".avro"):
        text += str(list(fastavro.reader(io.BytesIO(content))))
    if any(wanted in text for wanted in args["texts"]):
        result.append(url)`, map[string]any{"objects": s.objects(), "texts": texts}, &urls)
	return urls
}

// expectErased wants a text in a file of each kind, and after one vacuum in no file.
func (s *site) expectErased(text string, kinds ...string) {
	s.Helper()
	s.expectIn(fmt.Sprint(s.placesOf(text)), kinds...)
	s.expectIn(s.silt("vacuum", "--retention", "0", "--json").Stdout, `"pending_erasures":0`)
	if left := s.placesOf(text); len(left) > 0 {
		s.Errorf("after the vacuum %s is in %q", text, left)
	}
}
