package notification

import (
	"cmp"

	"github.com/silt/silt/internal/stores"
)

// parseGCS reads a Pub/Sub message. Its body is empty where the notification's payload format is NONE.
func parseGCS(body []byte, attributes map[string]string) ([]arrival, error) {
	if kind := attributes["eventType"]; kind != "" && kind != "OBJECT_FINALIZE" {
		return nil, nil
	}
	var object struct {
		Bucket, Name, Generation, Updated string
		Size                              *int64 `json:",string"`
	}
	if len(body) > 0 {
		if err := decode(body, &object); err != nil {
			return nil, err
		}
	}
	bucket := stores.Location{Scheme: stores.GCS, Bucket: cmp.Or(object.Bucket, attributes["bucketId"])}
	url := bucket.URL() + cmp.Or(object.Name, attributes["objectId"])
	return []arrival{described([]string{url}, object.Generation, object.Size, object.Updated)}, nil
}
