package standin

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	gcs "google.golang.org/api/storage/v1"
)

// GoogleProject is the project of every topic and subscription.
const GoogleProject = "silt-test"

// Google stands in for GCS and Pub/Sub, inside this process. Clients find
// Pub/Sub through the environment, so a process runs one Google at a time.
type Google struct {
	Storage *fakestorage.Server
	PubSub  *pstest.Server
	api     *gcs.Service
}

// StartGoogle starts fake-gcs-server and pstest, with no buckets or topics.
func StartGoogle(ctx context.Context) (*Google, error) {
	g := &Google{PubSub: pstest.NewServerWithAddress("127.0.0.1:0")}
	var err error
	if g.Storage, err = fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", PublicHost: "127.0.0.1"}); err != nil {
		return nil, errors.Join(err, g.PubSub.Close())
	}
	export(append(Env(), g.Env()...))
	if g.api, err = gcs.NewService(ctx, option.WithEndpoint(g.Storage.URL()+"/storage/v1/"), option.WithHTTPClient(http.DefaultClient)); err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// Env returns the variables that lead a client to these stand-ins.
func (g *Google) Env() []string {
	return []string{"STORAGE_EMULATOR_HOST=" + g.Storage.URL(), "PUBSUB_EMULATOR_HOST=" + g.PubSub.Addr}
}

// Stop ends both servers.
func (g *Google) Stop() {
	g.Storage.Stop()
	_ = g.PubSub.Close()
}

// CreateBucket makes an empty bucket.
func (g *Google) CreateBucket(ctx context.Context, name string) (Bucket, error) {
	_, err := g.api.Buckets.Insert(GoogleProject, &gcs.Bucket{Name: name}).Context(ctx).Do()
	return Bucket{Name: name, URL: "gs://" + name, Endpoint: g.Storage.URL()}, err
}

// PutGzipped stores gzip data with Content-Encoding: gzip.
func (g *Google) PutGzipped(ctx context.Context, b Bucket, key string, data []byte) error {
	_, err := g.api.Objects.Insert(b.Name, &gcs.Object{Name: key, ContentEncoding: "gzip"}).
		Media(bytes.NewReader(data), googleapi.ContentType("application/json")).Context(ctx).Do()
	return err
}

// CreateQueue makes a topic with one subscription.
func (g *Google) CreateQueue(ctx context.Context, name string) (Queue, error) {
	q := Queue{"projects/" + GoogleProject + "/topics/" + name, "projects/" + GoogleProject + "/subscriptions/" + name}
	if _, err := g.PubSub.GServer.CreateTopic(ctx, &pb.Topic{Name: q.Send}); err != nil {
		return Queue{}, err
	}
	_, err := g.PubSub.GServer.CreateSubscription(ctx, &pb.Subscription{Name: q.Receive, Topic: q.Send, AckDeadlineSeconds: 10})
	return q, err
}

// Notify sends the bucket's events to the queue.
func (g *Google) Notify(ctx context.Context, b Bucket, q Queue) error {
	_, err := g.api.Notifications.Insert(b.Name, &gcs.Notification{Topic: "//pubsub.googleapis.com/" + q.Send, PayloadFormat: "JSON_API_V1"}).Context(ctx).Do()
	return err
}
