package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/silt/silt/internal/cloud/azqueue"
	"github.com/silt/silt/internal/cloud/pubsub"
	"github.com/silt/silt/internal/cloud/sqs"
	"github.com/silt/silt/internal/queue"
)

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
	// No queue's name has @ or =. A password can keep a URL from parsing, and Azure's connection string is no URL at all.
	case strings.ContainsAny(public, "@=") || !web && strings.Contains(name, "@"):
		return nil, fmt.Errorf("credentials come from the environment, not from the queue's name: %w", ErrQueueName)
	case web && sqsPath.MatchString(address.Path):
		q, err = sqs.Open(ctx, address)
	case web && azurePath.MatchString(address.Path) && strings.Contains(address.Host, ".queue."),
		web && azuritePath.MatchString(address.Path) && !strings.Contains(address.Host, ".amazonaws.com"):
		q, err = azqueue.Open(address)
	default:
		err = ErrQueueName
	}
	opened := named{q, public}
	if err != nil {
		return nil, opened.describe(err)
	}
	return opened, nil
}

// named puts a queue's name in each of its errors, since a notifier has two queues.
type named struct {
	driver queue.Queue
	// name is without the URL's parameters, which may hold a signature.
	name string
}

func (n named) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the queue %s: %w", n.name, err)
}

func (n named) Publish(ctx context.Context, messages ...queue.Message) error {
	return n.describe(n.driver.Publish(ctx, messages...))
}

func (n named) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]queue.Message, error) {
	messages, err := n.driver.Receive(ctx, limit, wait, lease)
	return messages, n.describe(err)
}

func (n named) Extend(ctx context.Context, lease time.Duration, messages ...queue.Message) error {
	return n.describe(n.driver.Extend(ctx, lease, messages...))
}

func (n named) Ack(ctx context.Context, messages ...queue.Message) error {
	return n.describe(n.driver.Ack(ctx, messages...))
}

func (n named) Release(ctx context.Context, messages ...queue.Message) error {
	return n.describe(n.driver.Release(ctx, messages...))
}

func (n named) Depth(ctx context.Context) (int, error) {
	depth, err := n.driver.Depth(ctx)
	return depth, n.describe(err)
}

func (n named) MaxBody() int { return n.driver.MaxBody() }

func (n named) EmptyAfter() time.Duration { return queue.EmptyAfter(n.driver) }

func (n named) Close() error { return n.describe(n.driver.Close()) }
