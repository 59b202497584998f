package standin

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"path"
	"sync"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// WebhookToken is what MinIO sends with its events.
const WebhookToken = "testing-token"

var awsKeys = credentials.NewStaticCredentialsProvider(accessKey, secretKey, "")

// S3 is a server that speaks S3.
type S3 struct {
	*process
	URL    string
	Client *s3.Client
}

func newS3(p *process, url string) *S3 {
	return &S3{p, url, s3.New(s3.Options{Region: region, Credentials: awsKeys, BaseEndpoint: &url, UsePathStyle: true})}
}

// CreateBucket makes an empty bucket.
func (s *S3) CreateBucket(ctx context.Context, name string) (Bucket, error) {
	_, err := s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return Bucket{Name: name, URL: "s3://" + name, Endpoint: s.URL}, err
}

// PutGzipped stores gzip data with Content-Encoding: gzip.
func (s *S3) PutGzipped(ctx context.Context, b Bucket, key string, data []byte) error {
	_, err := s.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.Name, Key: &key, Body: bytes.NewReader(data), ContentEncoding: new("gzip")})
	return err
}

func (s *S3) notify(ctx context.Context, b Bucket, arn string) error {
	_, err := s.Client.PutBucketNotificationConfiguration(ctx, &s3.PutBucketNotificationConfigurationInput{
		Bucket: &b.Name,
		NotificationConfiguration: &types.NotificationConfiguration{QueueConfigurations: []types.QueueConfiguration{
			{QueueArn: &arn, Events: []types.Event{"s3:ObjectCreated:*"}},
		}},
	})
	return err
}

// MinIO stands in for S3 where writers race, and sends events to a webhook.
type MinIO struct {
	*S3
	// Webhook is the address, HOST:PORT, that gets the events of the buckets given to Notify.
	Webhook string
}

// StartMinIO starts MinIO with no buckets.
func StartMinIO(ctx context.Context) (*MinIO, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	webhook, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	p, err := launch(ctx, "minio", []string{"server", "data", "--quiet", "--address", address}, []string{
		"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
		"MINIO_NOTIFY_WEBHOOK_ENABLE_SILT=on", "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_SILT=" + WebhookToken,
		"MINIO_NOTIFY_WEBHOOK_ENDPOINT_SILT=http://" + webhook + "/events",
		"MINIO_API_REQUESTS_MAX=1024", "MINIO_API_ODIRECT=off",
	}, "http://"+address+"/minio/health/cluster")
	if err != nil {
		return nil, err
	}
	return &MinIO{newS3(p, "http://"+address), webhook}, nil
}

// Notify sends the bucket's events to the webhook.
func (m *MinIO) Notify(ctx context.Context, b Bucket) error {
	return m.notify(ctx, b, "arn:minio:sqs::SILT:webhook")
}

// Moto stands in for SQS, and for S3 where its events are wanted.
type Moto struct {
	*S3
	queues    *sqs.Client
	stopProxy func()
}

// StartMoto starts moto with no buckets or queues.
func StartMoto(ctx context.Context) (*Moto, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	url := "http://" + address
	p, err := launch(ctx, "moto_server", []string{"-H", host, "-p", port}, Env(), url+"/moto-api/")
	if err != nil {
		return nil, err
	}
	url, stopProxy, err := StartProxy(url, oneChangeAtATime())
	if err != nil {
		p.Stop()
		return nil, err
	}
	return &Moto{newS3(p, url), sqs.New(sqs.Options{Region: region, Credentials: awsKeys, BaseEndpoint: &url}), stopProxy}, nil
}

// oneChangeAtATime gives moto the lock that it lacks: at the same moment, two changes to a queue undo each other.
func oneChangeAtATime() Middle {
	var changing sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet && r.Header.Get("X-Amz-Target") != "AmazonSQS.ReceiveMessage" {
			changing.Lock()
			defer changing.Unlock()
		}
		server.ServeHTTP(w, r)
	}
}

// Stop ends moto.
func (m *Moto) Stop() {
	m.stopProxy()
	m.process.Stop()
}

// CreateQueue makes an empty queue.
func (m *Moto) CreateQueue(ctx context.Context, name string) (Queue, error) {
	out, err := m.queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name})
	if err != nil {
		return Queue{}, err
	}
	return Queue{*out.QueueUrl, *out.QueueUrl}, nil
}

// Notify sends the bucket's events to the queue, starting with S3's test event.
func (m *Moto) Notify(ctx context.Context, b Bucket, q Queue) error {
	return m.notify(ctx, b, "arn:aws:sqs:"+region+":"+path.Base(path.Dir(q.Send))+":"+path.Base(q.Send))
}
