// Package cloud opens stores and queues by name. It is the only importer of
// the drivers, so a package that takes a storage.Store links no cloud SDK.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/silt/silt/internal/cloud/azqueue"
	"github.com/silt/silt/internal/cloud/azure"
	"github.com/silt/silt/internal/cloud/gcs"
	"github.com/silt/silt/internal/cloud/pubsub"
	"github.com/silt/silt/internal/cloud/s3"
	"github.com/silt/silt/internal/cloud/sqs"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// OpenStore returns the store rooted at the location's folder. It makes no request of the store.
func OpenStore(ctx context.Context, l stores.Location) (store storage.Store, err error) {
	switch l.Scheme {
	case stores.File:
		store = stores.NewLocal(filepath.FromSlash(l.Path))
	case stores.S3:
		store, err = s3.Open(ctx, l)
	case stores.GCS:
		store, err = gcs.Open(ctx, l)
	case stores.Azure:
		store, err = azure.Open(ctx, l)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l, err)
	}
	return store, nil
}

// ErrQueueName reports a name that is no queue's.
var ErrQueueName = errors.New("name a queue as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME, " +
	"https://ACCOUNT.queue.core.windows.net/NAME, projects/P/topics/T or projects/P/subscriptions/S")

var (
	pubsubName = regexp.MustCompile(`^projects/[^/]+/(topics|subscriptions)/[^/]+$`)
	// The paths tell the clouds' emulators apart: an AWS account is twelve digits.
	sqsPath     = regexp.MustCompile(`^/\d{12}/[^/]+$`)
	azurePath   = regexp.MustCompile(`^/[^/]+$`)
	azuritePath = regexp.MustCompile(`^/[a-z0-9]+/[^/]+$`)
)

// OpenQueue returns the queue that its cloud knows by this name. It makes no request of the queue.
func OpenQueue(ctx context.Context, name string) (q queue.Queue, err error) {
	public, _, _ := strings.Cut(name, "?")
	address, err := url.Parse(name)
	web := err == nil && (address.Scheme == "https" || address.Scheme == "http")
	switch {
	case pubsubName.MatchString(name):
		q, err = pubsub.Open(ctx, name)
	case web && address.User != nil:
		return nil, fmt.Errorf("credentials come from the environment, not from the URL: %w", ErrQueueName)
	case web && sqsPath.MatchString(address.Path):
		q, err = sqs.Open(ctx, address)
	case web && azurePath.MatchString(address.Path) && strings.Contains(address.Host, ".queue."),
		web && azuritePath.MatchString(address.Path) && !strings.Contains(address.Host, ".amazonaws.com"):
		q, err = azqueue.Open(address)
	default:
		err = ErrQueueName
	}
	if err != nil {
		return nil, fmt.Errorf("the queue %s: %w", public, err)
	}
	return q, nil
}
