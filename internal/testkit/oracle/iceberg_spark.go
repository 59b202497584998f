//go:build jvm

package oracle

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/silt/silt/internal/testkit/tools"
)

// SparkRESTCatalog returns the name by which Spark's statements reach the REST catalog at an http URL.
func SparkRESTCatalog(t tools.T, url string) string {
	t.Helper()
	return sparkCatalog(t, "rest", "uri", url)
}

// SparkHadoopCatalog returns the name of a catalog in Spark whose table a.b is in the folder warehouse/a/b.
func SparkHadoopCatalog(t tools.T, warehouse string) string {
	t.Helper()
	return sparkCatalog(t, "hadoop", "warehouse", warehouse)
}

// sparkCatalog gives one place one name, because Spark keeps every catalog that it has opened.
func sparkCatalog(t tools.T, kind, option, place string) string {
	t.Helper()
	name := fmt.Sprintf("%s_%.6x", kind, sha256.Sum256([]byte(place)))
	key := "spark.sql.catalog." + name
	require(t, request{Code: "for setting in args: spark().conf.set(*setting)", Concurrent: true, Args: [][2]string{
		{key + ".type", kind},
		{key + "." + option, place},
		{key + ".cache-enabled", "false"},
		{key, "org.apache.iceberg.spark.SparkCatalog"},
	}}.run(nil))
	return name
}

// SparkName returns the table's name for Spark's statements. The table need not exist yet.
// What comes before the first dot is its catalog, which CALL needs.
func (i Iceberg) SparkName(t tools.T) string {
	t.Helper()
	if i.Catalog == "" {
		return SparkHadoopCatalog(t, filepath.Dir(i.Path)) + ".`" + filepath.Base(i.Path) + "`"
	}
	return SparkRESTCatalog(t, i.Catalog) + ".`" + strings.ReplaceAll(i.Name, ".", "`.`") + "`"
}

// SparkRows returns the rows that pass the filter, as Spark reads them.
func (i Iceberg) SparkRows(t tools.T, filter string) (rows []Row) {
	t.Helper()
	require(t, request{Code: "result = spark_rows(args)", Args: selectAll(i.SparkName(t), filter), Concurrent: true}.run(&rows))
	return rows
}
