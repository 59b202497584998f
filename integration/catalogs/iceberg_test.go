package catalogs

import (
	"os"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func TestKilledProcessesRaceOnAnIcebergPath(t *testing.T) {
	t.Parallel()
	icebergByPath(t).raceAndKill()
}

func TestErasingAnIcebergPartition(t *testing.T) {
	t.Parallel()
	icebergByPath(t).erasePartition()
}

// erasePartition also has the value rescued, so that the state quotes it.
func (s *site) erasePartition() {
	flags := s.first("--partition-by", "who,bucket(2, id)")
	s.put("in/a.json", `{"id":1,"who":"Al","n":1}`)
	s.silt("load", flags...)
	s.put("in/b.json", `{"id":2,"who":"Zwho","n":"Zwho"}`+"\n"+`{"id":3,"who":"Al"}`)
	s.silt("load", flags...)
	s.put("in/c.json", `{"id":4,"who":"Al"}`)
	s.silt("load", flags...)
	s.silt("compact")
	s.silt("unload", "b.json")
	s.expectErased("Zwho", "/data/", ".avro", "/runs/")
	s.expectRows(`{"id":1,"n":1,"who":"Al"}`, `{"id":4,"who":"Al"}`)
}

func TestAdviceForAnIcebergPartitionColumn(t *testing.T) {
	t.Parallel()
	s := icebergByPath(t)
	flags := s.first("--schema-hints", "id INT, shop INT, till INT", "--partition-by", "bucket(2, id),shop,till")
	s.put("in/a.json", `{"id":1,"shop":1,"till":1}`+"\n"+`{"id":5000000000,"shop":"north","till":1}`)
	if warned := s.silt("load", flags...).Stderr; strings.Count(warned, "silt retype") != 1 || !strings.Contains(warned, "--schema-hints 'shop STRING'") {
		t.Errorf("want one retype, of id, and a new table for shop:\n%s", warned)
	}
	said := s.silt("rescued")
	s.expectIn(said.Stdout, "lets only widen", "--schema-hints 'shop STRING'")
	if strings.Count(said.Stdout, "silt retype") != 1 {
		t.Errorf("want one retype, of id:\n%s", said.Stdout)
	}
	s.follow(said, "silt retype")
	s.expectRows(`{"id":1,"shop":1,"till":1}`, `{"id":5000000000,"till":1}`)
}

// PyIceberg writes only through a catalog, so it gets one that stores the metadata as a table with none has it.
func TestAdoptAPathOfPyIceberg(t *testing.T) {
	t.Parallel()
	s := icebergByPath(t)
	oracle.Python(t, `
import pathlib, pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import load_file_io
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.table import CommitTableResponse, Table
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata
folder, file = args

class Folder(NoopCatalog):
    def commit_table(self, table, requirements, updates):
        metadata, path = update_table_metadata(table.metadata, updates), pathlib.Path(folder, "metadata", "v1.metadata.json")
        path.write_text(metadata.model_dump_json())
        path.with_name("version-hint.text").write_text("1")
        return CommitTableResponse(metadata=metadata, metadata_location=str(path))

rows = pa.table({"id": [0], "file": [file]})
empty = new_table_metadata(Folder._convert_schema_if_needed(rows.schema), UNPARTITIONED_PARTITION_SPEC, UNSORTED_SORT_ORDER, "file://" + folder)
Table(("n", "t"), empty, "", load_file_io(), Folder("c")).append(rows)`, []string{s.path(s.table), s.path("in/0.json")}, nil)
	s.adopt()
}

func TestIcebergStateIsFoundAgain(t *testing.T) {
	t.Parallel()
	s := icebergByPath(t)
	s.arrive(0, 1)
	s.silt("load", s.first("--checkpoint-location", "elsewhere")...)
	s.arrive(1, 2)
	s.expectIn(s.silt("load", "--infer-column-types").Stdout, "from 1 file")
	s.expectArrived(2)
	if _, err := os.Stat(s.path("lake/_silt")); err == nil {
		t.Error("there is a second state, beside the table")
	}
}

func TestAdviceForALostIcebergState(t *testing.T) {
	t.Parallel()
	icebergByPath(t).loseTheState("lake/_silt")
}

func TestAnIcebergPathDeletedUnderALoad(t *testing.T) {
	t.Parallel()
	s := icebergByPath(t)
	s.dropUnderALoad(func() { s.ok(os.Rename(s.path(s.table), s.path("gone"))) })
}

// dropUnderALoad wants no new table to be made, which would have only some of the files.
func (s *site) dropUnderALoad(drop func()) {
	s.arrive(0, 1)
	loader := s.start("load", s.first(watching...)...)
	s.awaitFiles(1)
	drop()
	s.arrive(1, 2)
	s.expectIn(loader.Wait(s).Expect(s, 1).Stderr, "error: ", "delete")
	s.expectIn(s.start("load", s.first()...).Wait(s).Expect(s, 1).Stderr, "belongs to another table")
	s.expectIn(s.start("status").Wait(s).Expect(s, 1).Stderr, "no table")
}
