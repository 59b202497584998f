package once

import (
	"fmt"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
)

func TestTrinoFindsATableInGlue(t *testing.T) {
	env := trinoEnv(t)
	moto := standin.Start(t, standin.StartMoto)
	trino := startTrino(t, env, "hive.metastore=glue\nhive.metastore.glue.region=us-east-1\nhive.metastore.glue.endpoint-url="+moto.URL+
		"\nhive.metastore.glue.aws-access-key=testing\nhive.metastore.glue.aws-secret-key=testing-secret")
	s := newSite(t)
	for i, row := range []string{`{"id":1,"kind":"a","who":{"age":3}}`, `{"id":2,"kind":"b","late":"x"}`} {
		s.put(fmt.Sprint(i, ".json"), row)
		harness.Load(t, s.source, "s.orders", "--catalog", moto.Catalog(), "--table-location", s.table, "--partition-by=kind", "--infer-column-types")
	}
	const columns = "select id, kind, who.age age, late from "
	s.sameRows(trino.query(t, columns+"delta.s.orders"), s.delta().DuckDB(t, columns+"t"))
}
