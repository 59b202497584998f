// Package sqs is the driver for Amazon SQS.
package sqs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	gcaws "gocloud.dev/aws"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/cloud/s3"
	"github.com/silt/silt/internal/queue"
)

const (
	perCall = 10
	maxBody = 250 << 10 // 256 KiB for a whole request, less room for attributes
	// Without a wait SQS asks only some of its servers, and the SDK's zero means the queue's own setting.
	shortestWait = time.Second
	longestWait  = 20 * time.Second
	longestLease = 12 * time.Hour
)

var regionPattern = regexp.MustCompile(`(?:^|\.)([a-z]{2}(?:-[a-z]+)+-\d+)\..*amazonaws\.com`)

type client struct {
	api *sqs.Client
	url *string
}

// Open returns the queue at an SQS URL, which may have gocloud's AWS parameters.
func Open(ctx context.Context, address *url.URL) (queue.Queue, error) {
	params := address.Query()
	if region := regionPattern.FindStringSubmatch(address.Host); region != nil && !params.Has("region") {
		params.Set("region", region[1])
	}
	config, err := gcaws.V2ConfigFromURLParams(ctx, params)
	if err != nil {
		return nil, err
	}
	server := address.Scheme + "://" + address.Host
	api := sqs.NewFromConfig(config, func(o *sqs.Options) {
		o.Region, o.Logger = cmp.Or(o.Region, "us-east-1"), logging.Nop{}
		o.Credentials = s3.Renewing(o.Credentials)
		if !strings.Contains(address.Host, ".amazonaws.com") {
			o.BaseEndpoint = &server
		}
	})
	return client{api, aws.String(server + address.Path)}, nil
}

// classify restates a refusal in one line. A denial is then fs.ErrPermission.
func (c client) classify(err error) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	api, refused := errors.AsType[smithy.APIError](err)
	if !answered || !refused {
		return err
	}
	r := &remote.Refusal{Status: response.HTTPStatusCode(), Code: api.ErrorCode(), Message: api.ErrorMessage()}
	if s3.Expired(c.api.Options().Credentials, err) {
		r.Means = remote.ErrAgain
	} else if strings.HasPrefix(r.Code, "AccessDenied") {
		r.Means = fs.ErrPermission
	}
	return r
}

func (c client) MaxBody() int { return maxBody }

func (c client) Close() error { return nil }

func (c client) Publish(ctx context.Context, messages ...queue.Message) error {
	if err := queue.CheckSize(c, messages); err != nil {
		return err
	}
	// One at a time: a batch has the same size limit as a single message.
	return queue.InBatches(ctx, messages, 1, func(ctx context.Context, one []queue.Message) error {
		in := &sqs.SendMessageInput{QueueUrl: c.url, MessageBody: aws.String(string(one[0].Body))}
		if strings.HasSuffix(*c.url, ".fifo") {
			in.MessageGroupId, in.MessageDeduplicationId = aws.String(rand.Text()), aws.String(rand.Text())
		}
		_, err := c.api.SendMessage(ctx, in)
		return c.classify(err)
	})
}

func (c client) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]queue.Message, error) {
	const receiveCount = types.MessageSystemAttributeNameApproximateReceiveCount
	return queue.Poll(ctx, limit, perCall, wait, func(n int, wait time.Duration) ([]queue.Message, error) {
		in := &sqs.ReceiveMessageInput{
			QueueUrl: c.url, MaxNumberOfMessages: int32(n), VisibilityTimeout: queue.Seconds(lease, longestLease),
			WaitTimeSeconds:             queue.Seconds(max(wait.Round(time.Second), shortestWait), longestWait),
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{receiveCount},
		}
		var out *sqs.ReceiveMessageOutput
		err := queue.Call(ctx, min(wait, longestWait), func(ctx context.Context) (err error) {
			out, err = c.api.ReceiveMessage(ctx, in)
			return c.classify(err)
		})
		if err != nil {
			return nil, err
		}
		var messages []queue.Message
		for _, m := range out.Messages {
			deliveries, _ := strconv.Atoi(m.Attributes[string(receiveCount)])
			messages = append(messages, queue.Message{
				Body: []byte(aws.ToString(m.Body)), ID: aws.ToString(m.MessageId), Deliveries: deliveries, Receipt: aws.ToString(m.ReceiptHandle),
			})
		}
		return messages, nil
	})
}

func (c client) Extend(ctx context.Context, lease time.Duration, messages ...queue.Message) error {
	return queue.InBatches(ctx, messages, perCall, func(ctx context.Context, batch []queue.Message) error {
		in := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: c.url}
		for i, m := range batch {
			in.Entries = append(in.Entries, types.ChangeMessageVisibilityBatchRequestEntry{
				Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &m.Receipt, VisibilityTimeout: queue.Seconds(lease, longestLease),
			})
		}
		out, err := c.api.ChangeMessageVisibilityBatch(ctx, in)
		if err != nil {
			return c.classify(err)
		}
		return firstFailure(out.Failed)
	})
}

func (c client) Release(ctx context.Context, messages ...queue.Message) error {
	return c.Extend(ctx, 0, messages...)
}

func (c client) Ack(ctx context.Context, messages ...queue.Message) error {
	return queue.InBatches(ctx, messages, perCall, func(ctx context.Context, batch []queue.Message) error {
		in := &sqs.DeleteMessageBatchInput{QueueUrl: c.url}
		for i, m := range batch {
			in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &m.Receipt})
		}
		out, err := c.api.DeleteMessageBatch(ctx, in)
		if err != nil {
			return c.classify(err)
		}
		return firstFailure(out.Failed)
	})
}

// firstFailure passes over the sender's faults, which here are leases that have run out.
func firstFailure(failed []types.BatchResultErrorEntry) error {
	for _, f := range failed {
		if !f.SenderFault {
			return fmt.Errorf("%s: %s", aws.ToString(f.Code), aws.ToString(f.Message))
		}
	}
	return nil
}

func (c client) Depth(ctx context.Context) (int, error) {
	names := []types.QueueAttributeName{types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible}
	var out *sqs.GetQueueAttributesOutput
	err := queue.Call(ctx, 0, func(ctx context.Context) (err error) {
		out, err = c.api.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: c.url, AttributeNames: names})
		return c.classify(err)
	})
	if err != nil {
		return 0, err
	}
	waiting, err1 := strconv.Atoi(out.Attributes[string(names[0])])
	leased, err2 := strconv.Atoi(out.Attributes[string(names[1])])
	return waiting + leased, errors.Join(err1, err2)
}
