package byhand

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/internal/cloud/s3"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/storage"
)

const tinyFiles = 5000

func tinyFolder(b *testing.B) string {
	return must(corpus.Events.Sized("tiny", tinyFiles, 5).Ensure(b.TempDir()))
}

func length[T any](all iter.Seq2[T, error]) (n int) {
	for _, err := range all {
		check(err)
		n++
	}
	return n
}

// consume reads one object to its end, and counts it.
func consume(r io.ReadCloser, buffer []byte) int {
	count(func() error { _, err := r.Read(buffer); return err })
	check(r.Close())
	return 1
}

func BenchmarkListFolder(b *testing.B) {
	dir := tinyFolder(b)
	store := stores.NewLocal(dir)
	side(b, "silt", tinyFiles, func() int { return length(store.List(b.Context(), storage.Query{})) })
	side(b, "stdlib", tinyFiles, func() (n int) {
		check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				_, err = entry.Info()
				n++
			}
			return err
		}))
		return n
	})
}

// Each side opens a file, reads it, and examines it to see that it has not changed.
func BenchmarkReadLocal(b *testing.B) {
	dir, buffer := tinyFolder(b), make([]byte, 4096)
	store := stores.NewLocal(dir)
	var objects []storage.Object
	for o, err := range store.List(b.Context(), storage.Query{}) {
		objects = append(objects, must(o, err))
	}
	side(b, "silt", tinyFiles, func() (n int) {
		for _, o := range objects {
			n += consume(must(store.Open(b.Context(), o.Key, storage.Range{Version: o.Version})), buffer)
		}
		return n
	})
	side(b, "stdlib", tinyFiles, func() (n int) {
		for _, o := range objects {
			file := must(os.Open(filepath.Join(dir, o.Key)))
			must(io.ReadFull(file, buffer[:o.Size]))
			must(file.Stat())
			check(file.Close())
			n++
		}
		return n
	})
}

// The server is in this process, so its work counts on both sides.
func BenchmarkReadS3(b *testing.B) {
	buffer, object := make([]byte, 4096), make([]byte, 1500)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		_, _ = w.Write(object)
	}))
	defer server.Close()
	b.Setenv("AWS_ACCESS_KEY_ID", "testing")
	b.Setenv("AWS_SECRET_ACCESS_KEY", "testing")
	b.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	store := must(s3.Open(b.Context(), must(stores.ParseLocation("s3://bucket?region=us-east-1&endpoint="+server.URL))))
	side(b, "silt", 1, func() int {
		return consume(must(store.Open(b.Context(), "a.json", storage.Range{Version: "1"})), buffer)
	})
	client := sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: &server.URL, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
	})
	side(b, "aws-sdk", 1, func() int {
		return consume(must(client.GetObject(b.Context(), &sdk.GetObjectInput{Bucket: new("bucket"), Key: new("a.json"), IfMatch: new(`"1"`)})).Body, buffer)
	})
}

func BenchmarkCheckpoint(b *testing.B) {
	commit := []byte(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}` + "\n" +
		`{"metaData":{"id":"a","format":{"provider":"parquet"},"schemaString":"{\"type\":\"struct\",\"fields\":[]}"}}` + "\n")
	for _, e := range events(b) {
		commit = fmt.Appendf(commit, `{"add":{"path":"%s.parquet","partitionValues":{"country":%q},"size":%d,"stats":"{\"numRecords\":%d}"}}`+"\n",
			e.ID, e.Country, e.User, e.Duration)
	}
	const first = "_delta_log/00000000000000000000"
	ctx, store := b.Context(), stores.NewMemory("table")
	check(stores.Put(ctx, store, first+".json", commit))
	check(must(delta.NewLog(store).Snapshot(ctx)).WriteCheckpoint(ctx))
	snapshot, file := must(delta.NewLog(store).Snapshot(ctx)), must(stores.ReadAll(ctx, store, first+".checkpoint.parquet"))
	side(b, "silt", rows, func() int { return length(snapshot.Files(ctx)) })

	type action struct {
		Add    *delta.Add    `parquet:"add"`
		Remove *delta.Remove `parquet:"remove"`
	}
	side(b, "parquet-go", rows, func() (n int) {
		reader, actions := parquet.NewGenericReader[action](bytes.NewReader(file)), make([]action, 256)
		defer reader.Close()
		count(func() error {
			clear(actions)
			read, err := reader.Read(actions)
			for _, a := range actions[:read] {
				if a.Add != nil {
					n++
				}
			}
			return err
		})
		return n
	})
}
