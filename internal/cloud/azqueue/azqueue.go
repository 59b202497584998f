// Package azqueue is the driver for Azure Storage Queues.
package azqueue

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/silt/silt/internal/cloud/azure"
	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/queue"
)

const (
	perCall      = 32
	maxBody      = 48 << 10 // 64 KiB in base64
	longestLease = 7 * 24 * time.Hour
	// Storage Queues have no dead letters. As Azure Functions does, we move a
	// message that keeps coming back to the queue of the same name plus "-poison".
	maxDeliveries = 20
	poisonSuffix  = "-poison"
)

var leaseOver = map[string]error{"MessageNotFound": fs.ErrNotExist, "PopReceiptMismatch": fs.ErrNotExist}

type client struct {
	api, poison *azqueue.QueueClient

	mu     sync.Mutex
	leases map[string]*lease // by first receipt
}

// lease follows one delivery, because each extension replaces its receipt and must send its text again.
type lease struct {
	mu            sync.Mutex
	text, receipt string
	ends          time.Time // guarded by the client's lock
}

// Open returns the queue at https://ACCOUNT.queue.core.windows.net/NAME, or an emulator's http://HOST/ACCOUNT/NAME.
func Open(address *url.URL) (queue.Queue, error) {
	account, _, _ := strings.Cut(address.Host, ".")
	if first, _, emulated := strings.Cut(strings.Trim(address.Path, "/"), "/"); emulated {
		account = first
	}
	found, err := azure.FindCredentials(account, address.Query())
	if err != nil {
		return nil, err
	}
	c, plain := &client{leases: map[string]*lease{}}, address.Scheme+"://"+address.Host+address.Path
	if c.api, err = connect(plain, account, found); err != nil {
		return nil, err
	}
	if c.poison, err = connect(plain+poisonSuffix, account, found); err != nil {
		return nil, err
	}
	return c, nil
}

func connect(address, account string, found azure.Credentials) (*azqueue.QueueClient, error) {
	options := &azqueue.ClientOptions{}
	options.Transport = &http.Client{Transport: remote.Transport()}
	options.Retry.RetryDelay, options.Retry.TryTimeout = 200*time.Millisecond, 10*time.Second
	switch {
	case found.SAS != "":
		return azqueue.NewQueueClientWithNoCredential(address+"?"+found.SAS, options)
	case found.Key != "":
		key, err := azqueue.NewSharedKeyCredential(account, found.Key)
		if err != nil {
			return nil, err
		}
		return azqueue.NewQueueClientWithSharedKeyCredential(address, key, options)
	}
	return azqueue.NewQueueClient(address, found.Token, options)
}

func (c *client) MaxBody() int { return maxBody }

func (c *client) Close() error { return nil }

func (c *client) Publish(ctx context.Context, messages ...queue.Message) error {
	if err := queue.CheckSize(c, messages); err != nil {
		return err
	}
	return queue.InBatches(ctx, messages, 1, func(ctx context.Context, one []queue.Message) error {
		_, err := c.api.EnqueueMessage(ctx, base64.StdEncoding.EncodeToString(one[0].Body), nil)
		return azure.Refusal(err, nil)
	})
}

func (c *client) Receive(ctx context.Context, limit int, wait, leaseFor time.Duration) ([]queue.Message, error) {
	c.forgetEnded()
	return queue.Poll(ctx, limit, perCall, wait, func(n int, _ time.Duration) ([]queue.Message, error) {
		var messages []queue.Message
		err := queue.Call(ctx, 0, func(ctx context.Context) error {
			out, err := c.api.DequeueMessages(ctx, &azqueue.DequeueMessagesOptions{
				NumberOfMessages: new(int32(n)), VisibilityTimeout: new(max(1, queue.Seconds(leaseFor, longestLease))),
			})
			for _, m := range out.Messages {
				if m.MessageID != nil && m.PopReceipt != nil && m.DequeueCount != nil && !c.deadLetter(ctx, m) {
					messages = append(messages, c.hold(m, leaseFor))
				}
			}
			return azure.Refusal(err, nil)
		})
		return messages, err
	})
}

// deadLetter reports whether it moved the message. Without a poison queue, the message stays.
func (c *client) deadLetter(ctx context.Context, m *azqueue.DequeuedMessage) bool {
	if *m.DequeueCount <= maxDeliveries || m.MessageText == nil {
		return false
	}
	if _, err := c.poison.EnqueueMessage(ctx, *m.MessageText, nil); err != nil {
		return false
	}
	_, err := c.api.DeleteMessage(ctx, *m.MessageID, *m.PopReceipt, nil)
	return err == nil
}

func (c *client) hold(m *azqueue.DequeuedMessage, leaseFor time.Duration) queue.Message {
	l := &lease{receipt: *m.PopReceipt, ends: time.Now().Add(leaseFor)}
	if m.MessageText != nil {
		l.text = *m.MessageText
	}
	// Event Grid and Publish send base64; other senders send JSON as it is, which never decodes.
	body, err := base64.StdEncoding.DecodeString(l.text)
	if err != nil {
		body = []byte(l.text)
	}
	// Messages of one reply may share a receipt.
	message := queue.Message{Body: body, ID: *m.MessageID, Deliveries: int(*m.DequeueCount), Receipt: *m.MessageID + l.receipt}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leases[message.Receipt] = l
	return message
}

// forgetEnded drops the deliveries that were never settled. A late
// acknowledgement works until another receiver has the message, hence the grace.
func (c *client) forgetEnded() {
	const grace = 10 * time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	for receipt, l := range c.leases {
		if time.Since(l.ends) > grace {
			delete(c.leases, receipt)
		}
	}
}

// settle makes a request under each message's current receipt. A lease that ends now is forgotten.
func (c *client) settle(ctx context.Context, messages []queue.Message, leaseFor time.Duration, request func(ctx context.Context, id string, l *lease) error) error {
	return queue.InBatches(ctx, messages, 1, func(ctx context.Context, one []queue.Message) error {
		c.mu.Lock()
		l := c.leases[one[0].Receipt]
		c.mu.Unlock()
		if l == nil {
			return nil
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if err := azure.Refusal(request(ctx, one[0].ID, l), leaseOver); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if l.ends = time.Now().Add(leaseFor); leaseFor == 0 {
			delete(c.leases, one[0].Receipt)
		}
		return nil
	})
}

func (c *client) Extend(ctx context.Context, leaseFor time.Duration, messages ...queue.Message) error {
	return c.settle(ctx, messages, leaseFor, func(ctx context.Context, id string, l *lease) error {
		out, err := c.api.UpdateMessage(ctx, id, l.receipt, l.text, &azqueue.UpdateMessageOptions{VisibilityTimeout: new(queue.Seconds(leaseFor, longestLease))})
		if err == nil && out.PopReceipt != nil {
			l.receipt = *out.PopReceipt
		}
		return err
	})
}

func (c *client) Release(ctx context.Context, messages ...queue.Message) error {
	return c.Extend(ctx, 0, messages...)
}

func (c *client) Ack(ctx context.Context, messages ...queue.Message) error {
	return c.settle(ctx, messages, 0, func(ctx context.Context, id string, l *lease) error {
		_, err := c.api.DeleteMessage(ctx, id, l.receipt, nil)
		return err
	})
}

func (c *client) Depth(ctx context.Context) (int, error) {
	var out azqueue.GetQueuePropertiesResponse
	err := queue.Call(ctx, 0, func(ctx context.Context) (err error) {
		out, err = c.api.GetProperties(ctx, nil)
		return azure.Refusal(err, nil)
	})
	if err != nil {
		return 0, err
	}
	if out.ApproximateMessagesCount == nil {
		return 0, errors.ErrUnsupported
	}
	return int(*out.ApproximateMessagesCount), nil
}
