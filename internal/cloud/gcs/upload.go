package gcs

import (
	"context"
	"io"

	api "google.golang.org/api/storage/v1"

	"github.com/silt/silt/internal/cloud/remote"
)

// upload feeds one resumable upload. Only the client knows how much of a chunk
// the server has, so here it does the retrying, and its errors are final.
type upload struct {
	content *io.PipeWriter
	cancel  context.CancelFunc
	done    chan struct{}
	err     error
}

func (b *bucket) Begin(ctx context.Context, key, mark string) (remote.Upload, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	content, feed := io.Pipe()
	u := &upload{content: feed, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(u.done)
		defer cancel()
		if _, err := b.insert(ctx, &api.Object{Name: key}, mark, content, remote.PartSize).WithRetry(nil, nil).Do(); err != nil {
			u.err = remote.Final(classify(err, nil))
		}
		_ = content.Close()
	}()
	return u, nil
}

func (u *upload) Parallel() int { return 1 }

func (u *upload) Part(ctx context.Context, _ int, data []byte) error {
	defer context.AfterFunc(ctx, u.stop)()
	if _, err := u.content.Write(data); err != nil {
		if <-u.done; u.err == nil {
			return remote.Final(err)
		}
		return u.err
	}
	return nil
}

func (u *upload) Complete(ctx context.Context, _ int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, u.stop)()
	_ = u.content.Close()
	<-u.done
	return u.err
}

func (u *upload) stop() {
	u.cancel()
	u.content.CloseWithError(context.Canceled)
}

func (u *upload) Abort(context.Context) {
	u.stop()
	<-u.done
}
