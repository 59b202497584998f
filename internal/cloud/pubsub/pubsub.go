// Package pubsub is the driver for Google Cloud Pub/Sub.
package pubsub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	api "cloud.google.com/go/pubsub/v2/apiv1"
	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/silt/silt/internal/queue"
)

const (
	maxBody      = 256 << 10
	perPublish   = 32 // keeps a request under 10 MB
	perCall      = 1000
	longestLease = 10 * time.Minute
	// emptyAfter is long because pulls may come back empty, many in a row, from a subscription that has messages.
	emptyAfter = 30 * time.Second
	// pingTimeout, after the longest pull, tells of a hang within 30 s.
	pingTimeout = 7 * time.Second
	// shortestPull gives a pull time to answer, since giving up on one strands what it took.
	shortestPull, longestPull = time.Second, 20 * time.Second
)

// client is one end of a queue: exactly one of topics and subscriptions is set.
type client struct {
	name          string
	topics        *api.TopicAdminClient
	subscriptions *api.SubscriptionAdminClient
}

// Open returns projects/P/topics/T, which publishes, or projects/P/subscriptions/S, which receives.
func Open(ctx context.Context, name string) (queue.Queue, error) {
	options := []option.ClientOption{option.WithTelemetryDisabled(), option.WithGRPCConnectionPool(1)}
	if emulator := os.Getenv("PUBSUB_EMULATOR_HOST"); emulator != "" {
		options = append(options, option.WithEndpoint(emulator), option.WithoutAuthentication(),
			option.WithGRPCDialOption(grpc.WithTransportCredentials(insecure.NewCredentials())))
	}
	c := client{name: name}
	var err error
	if ctx = context.WithoutCancel(ctx); strings.Contains(name, "/topics/") {
		c.topics, err = api.NewTopicAdminClient(ctx, options...)
	} else {
		c.subscriptions, err = api.NewSubscriptionAdminClient(ctx, options...)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c client) EmptyAfter() time.Duration { return emptyAfter }

func (c client) MaxBody() int { return maxBody }

func (c client) Close() error {
	if c.topics != nil {
		return c.topics.Close()
	}
	return c.subscriptions.Close()
}

func (c client) Publish(ctx context.Context, messages ...queue.Message) error {
	if c.topics == nil {
		return fmt.Errorf("it is a subscription, and publishing needs projects/P/topics/T: %w", errors.ErrUnsupported)
	}
	if err := queue.CheckSize(c, messages); err != nil {
		return err
	}
	return queue.InBatches(ctx, messages, perPublish, func(ctx context.Context, batch []queue.Message) error {
		in := &pb.PublishRequest{Topic: c.name}
		for _, m := range batch {
			in.Messages = append(in.Messages, &pb.PubsubMessage{Data: m.Body})
		}
		_, err := c.topics.Publish(ctx, in)
		return err
	})
}

func (c client) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]queue.Message, error) {
	if c.subscriptions == nil {
		return nil, fmt.Errorf("it is a topic, and receiving needs projects/P/subscriptions/S: %w", errors.ErrUnsupported)
	}
	return queue.Poll(ctx, limit, perCall, wait, func(n int, wait time.Duration) ([]queue.Message, error) {
		messages, err := c.pull(ctx, n, wait)
		if errors.Is(err, errNoReply) {
			return nil, c.ping(ctx)
		}
		// A pull leases for the subscription's own deadline. If this fails, that one holds.
		_ = c.Extend(ctx, lease, messages...)
		return messages, err
	})
}

var errNoReply = errors.New("the pull had no reply within its wait")

// ping tells an empty subscription from a server that hangs, since neither replies to a pull. It acknowledges
// no message, which needs only a subscriber's rights; that the server calls this invalid is an answer too.
func (c client) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := c.subscriptions.Acknowledge(ctx, &pb.AcknowledgeRequest{Subscription: c.name}, gax.WithRetry(nil))
	switch code := status.Code(err); {
	case code == codes.DeadlineExceeded || errors.Is(err, context.DeadlineExceeded):
		return queue.ErrNoAnswer
	case code == codes.Unavailable || code == codes.NotFound:
		return err
	}
	return nil
}

func (c client) pull(ctx context.Context, n int, wait time.Duration) ([]queue.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(min(max(wait, shortestPull), longestPull), cancel).Stop()
	defer cancel()
	// Without the client's retries, which would make an outage look like an empty queue.
	out, err := c.subscriptions.Pull(ctx, &pb.PullRequest{Subscription: c.name, MaxMessages: int32(n)}, gax.WithRetry(nil))
	if err != nil {
		if ctx.Err() != nil || status.Code(err) == codes.DeadlineExceeded {
			return nil, errNoReply
		}
		return nil, err
	}
	var messages []queue.Message
	for _, m := range out.GetReceivedMessages() {
		messages = append(messages, queue.Message{
			Body: m.GetMessage().GetData(), Attributes: m.GetMessage().GetAttributes(),
			ID: m.GetMessage().GetMessageId(), Deliveries: int(m.GetDeliveryAttempt()), Receipt: m.GetAckId(),
		})
	}
	return messages, nil
}

func (c client) settle(ctx context.Context, messages []queue.Message, request func(ctx context.Context, receipts []string) error) error {
	return queue.InBatches(ctx, messages, perCall, func(ctx context.Context, batch []queue.Message) error {
		receipts := make([]string, len(batch))
		for i, m := range batch {
			receipts[i] = m.Receipt
		}
		err := request(ctx, receipts)
		if status.Code(err) == codes.InvalidArgument {
			return nil // With exactly-once delivery, this is a lease that has run out.
		}
		return err
	})
}

func (c client) Extend(ctx context.Context, lease time.Duration, messages ...queue.Message) error {
	return c.settle(ctx, messages, func(ctx context.Context, receipts []string) error {
		return c.subscriptions.ModifyAckDeadline(ctx, &pb.ModifyAckDeadlineRequest{
			Subscription: c.name, AckIds: receipts, AckDeadlineSeconds: queue.Seconds(lease, longestLease),
		})
	})
}

func (c client) Release(ctx context.Context, messages ...queue.Message) error {
	return c.Extend(ctx, 0, messages...)
}

func (c client) Ack(ctx context.Context, messages ...queue.Message) error {
	return c.settle(ctx, messages, func(ctx context.Context, receipts []string) error {
		return c.subscriptions.Acknowledge(ctx, &pb.AcknowledgeRequest{Subscription: c.name, AckIds: receipts})
	})
}

// Depth is known only to Cloud Monitoring, so this only finds out whether the queue is there.
func (c client) Depth(ctx context.Context) (int, error) {
	err := queue.Call(ctx, 0, func(ctx context.Context) (err error) {
		if c.topics != nil {
			_, err = c.topics.GetTopic(ctx, &pb.GetTopicRequest{Topic: c.name})
		} else {
			_, err = c.subscriptions.GetSubscription(ctx, &pb.GetSubscriptionRequest{Subscription: c.name})
		}
		return err
	})
	switch {
	case err == nil:
		return 0, errors.ErrUnsupported
	case status.Code(err) == codes.PermissionDenied:
		return 0, fmt.Errorf("%w, and its depth is an %w", fs.ErrPermission, errors.ErrUnsupported)
	}
	return 0, err
}
