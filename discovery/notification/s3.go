package notification

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/silt/silt/internal/stores"
)

// aliasPattern matches a source that is named by the alias of an access point.
var aliasPattern = regexp.MustCompile(`^s3://[^/]+(-s3alias|\.mrap)/`)

type aliasError struct{}

func (aliasError) Error() string {
	return "events name their bucket, but SOURCE names an access point, so none of them can match. " +
		"Find this source's files by listing alone or, in a new pipeline, write it as s3://BUCKET/PATH?access_point=ALIAS"
}

func (aliasError) Unwrap() error { return ErrUnreadable }

type s3Entity struct {
	Bucket struct{ Name string }
	Object struct {
		Key, ETag string
		Size      *int64
	}
}

func (e s3Entity) url(key string) string {
	return stores.Location{Scheme: stores.S3, Bucket: e.Bucket.Name}.URL() + key
}

// parseS3 reads the records of S3 and of MinIO, which puts "s3:" before an event's name.
func parseS3(body []byte) ([]arrival, error) {
	var records []struct {
		EventName, EventTime string
		S3                   s3Entity
	}
	if err := decode(body, &records); err != nil {
		return nil, err
	}
	var arrivals []arrival
	for _, r := range records {
		if r.S3.Bucket.Name == "" {
			return nil, fmt.Errorf("%w: a record names no bucket", ErrUnreadable)
		}
		if !strings.HasPrefix(strings.TrimPrefix(r.EventName, "s3:"), "ObjectCreated:") {
			continue
		}
		key, err := url.QueryUnescape(r.S3.Object.Key)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
		}
		arrivals = append(arrivals, described([]string{r.S3.url(key)}, r.S3.Object.ETag, r.S3.Object.Size, r.EventTime))
	}
	return arrivals, nil
}

func parseSNS(body []byte) ([]arrival, error) {
	var sns struct{ Message string }
	if err := decode(body, &sns); err != nil {
		return nil, err
	}
	return parseOne([]byte(sns.Message))
}

func parseEventBridge(body []byte) ([]arrival, error) {
	var e struct {
		Type   string `json:"detail-type"`
		Time   string
		Detail s3Entity
	}
	if err := decode(body, &e); err != nil || e.Type != "Object Created" {
		return nil, err
	}
	object := e.Detail.Object
	urls := []string{e.Detail.url(object.Key)}
	if key, err := url.QueryUnescape(object.Key); err == nil {
		urls = append(urls, e.Detail.url(key))
	}
	return []arrival{described(urls, object.ETag, object.Size, e.Time)}, nil
}
