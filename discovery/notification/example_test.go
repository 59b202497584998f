package notification_test

import (
	"context"
	"fmt"
	"log"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/notification"
	"github.com/silt/silt/storage"
)

// bucket stands in for ingest.OpenStore(ctx, "s3://landing/orders"). An event that gives a file's size and version costs no request.
type bucket struct{ storage.Store }

func (bucket) URL(key string) string { return "s3://landing/orders/" + key }

func ExampleFiles() {
	source, err := discovery.NewSource(bucket{}, discovery.Filter{})
	if err != nil {
		log.Fatal(err)
	}

	event := `{"Records": [{"eventName": "ObjectCreated:Put",
		"s3": {"bucket": {"name": "landing"}, "object": {"key": "orders/new+year.json", "size": 420, "eTag": "9b2cf5"}}}]}`
	files, err := notification.Files(context.Background(), source, []byte(event), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, file := range files {
		fmt.Println(file.URL, file.Size, file.Version)
	}
	// Output: s3://landing/orders/new year.json 420 9b2cf5
}
