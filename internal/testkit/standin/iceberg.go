package standin

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/silt/silt/internal/testkit/tools"
)

// Iceberg is the Iceberg project's reference REST catalog. It asks for no credentials, and hands out none.
// It starts with no namespaces, and a table needs one.
type Iceberg struct {
	*process
	// URL is http://127.0.0.1:PORT.
	URL string
	// Warehouse is a local folder, or an s3 URL. Table a.b is in its a/b, unless the client gives a location.
	Warehouse string
	// Storage has Iceberg's s3.* properties for a warehouse in S3.
	Storage map[string]string
}

// StartIceberg starts a catalog whose tables are on the local disk, with file: locations.
func StartIceberg(ctx context.Context) (*Iceberg, error) {
	warehouse, err := os.MkdirTemp("", "silt-warehouse")
	if err != nil {
		return nil, err
	}
	c := &Iceberg{Warehouse: warehouse}
	if err := c.serve(ctx, "warehouse=file://"+warehouse); err != nil {
		return nil, errors.Join(err, os.RemoveAll(warehouse))
	}
	return c, nil
}

// StartIcebergIn starts a catalog whose tables are in a bucket of an S3 stand-in.
func StartIcebergIn(ctx context.Context, b Bucket) (*Iceberg, error) {
	c := &Iceberg{Warehouse: b.URL + "/warehouse", Storage: map[string]string{
		"s3.endpoint": b.Endpoint, "s3.path-style-access": "true", "s3.region": region,
		"s3.access-key-id": accessKey, "s3.secret-access-key": secretKey,
	}}
	properties := []string{"warehouse=" + c.Warehouse, "io-impl=org.apache.iceberg.aws.s3.S3FileIO", "http-client.type=urlconnection"}
	for name, value := range c.Storage {
		properties = append(properties, name+"="+value)
	}
	if err := c.serve(ctx, properties...); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Iceberg) serve(ctx context.Context, properties ...string) error {
	classPath, err := icebergClassPath()
	if err != nil {
		return err
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(address)
	c.URL = "http://" + address
	args := append([]string{
		"-cp", classPath, "-Djava.io.tmpdir=.", "-XX:-UsePerfData", // A killed JVM leaves its temporary files.
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		tools.Path("internal", "testkit", "standin", "IcebergCatalog.java"), port,
		// SQLite would refuse a second connection's write. Strict mode wants a table's namespace to exist, as other
		// catalogs do. Schema V1 has views, which Spark asks about.
		"uri=jdbc:sqlite:catalog.db?synchronous=OFF", "clients=1", "jdbc.strict-mode=true", "jdbc.schema-version=V1",
	}, properties...)
	c.process, err = launch(ctx, "java", args, append(Env(), "LC_ALL=C.UTF-8"), c.URL+"/v1/config")
	return err
}

// icebergClassPath borrows Hadoop's client from Spark.
func icebergClassPath() (string, error) {
	own := tools.Path(".tools", "iceberg", "jars")
	hadoop, _ := filepath.Glob(tools.Path(".tools", "spark", "pyspark", "jars", "hadoop-client-*.jar"))
	if _, err := os.Stat(own); err != nil || len(hadoop) == 0 {
		return "", missingError{errors.New("the Iceberg catalog is not under .tools (see `make help`)")}
	}
	return strings.Join(append(hadoop, filepath.Join(own, "*")), string(filepath.ListSeparator)), nil
}

// Catalog is the catalog as a user would give it to Silt.
func (c *Iceberg) Catalog() string { return "iceberg+" + c.URL }

// Stop ends the catalog, and deletes its warehouse if that is local.
func (c *Iceberg) Stop() {
	c.process.Stop()
	if c.Storage == nil {
		_ = os.RemoveAll(c.Warehouse)
	}
}
