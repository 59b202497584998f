package azure

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/storage"
)

var errIncomplete = errors.New("the listing's reply is incomplete")

func (b *bucket) List(ctx context.Context, q storage.Query, token string) (remote.Page, error) {
	var marker, start *string
	if token != "" {
		marker = &token
	} else if from := b.startFrom(q); from != "" {
		start = &from
	}
	if !q.Shallow {
		out, err := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &q.Prefix, Marker: marker, StartFrom: start}).NextPage(ctx)
		if err != nil {
			return remote.Page{}, Refusal(err, ofLists)
		}
		if out.Segment == nil {
			return remote.Page{}, errIncomplete
		}
		return b.page(out.Segment.BlobItems, out.NextMarker), nil
	}
	out, err := b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &q.Prefix, Marker: marker, StartFrom: start}).NextPage(ctx)
	if err != nil {
		return remote.Page{}, Refusal(err, ofLists)
	}
	if out.Segment == nil {
		return remote.Page{}, errIncomplete
	}
	page := b.page(out.Segment.BlobItems, out.NextMarker)
	for _, folder := range out.Segment.BlobPrefixes {
		page.Objects = append(page.Objects, storage.Object{Key: value(folder.Name), Folder: true})
	}
	return page, nil
}

// startFrom is a key at or before all that the query wants. A hierarchical
// namespace sorts "/" first, so there it stops short of what sorts below "/" in
// a key; and there a shallow listing can't start at a path at all.
func (b *bucket) startFrom(q storage.Query) string {
	if b.flat.Load() {
		return q.After
	}
	rest := strings.TrimPrefix(q.After, q.Prefix)
	if at := strings.IndexFunc(rest, func(r rune) bool { return r < '/' }); at >= 0 {
		rest = rest[:at]
	}
	if rest == "" || q.Shallow {
		return ""
	}
	return q.Prefix + strings.TrimSuffix(rest, "/")
}

func (b *bucket) page(items []*container.BlobItem, next *string) remote.Page {
	page := remote.Page{Next: value(next)}
	for _, item := range items {
		key, p := value(item.Name), value(item.Properties)
		kind := value(p.ResourceType) // Only a hierarchical namespace has it.
		if b.flat.Store(kind == ""); kind != "" {
			page.LastByName = key
		}
		if kind != "directory" {
			o := storage.Object{Key: key, Size: value(p.ContentLength), Modified: value(p.LastModified), Version: version(p.ETag)}
			page.Objects = append(page.Objects, b.describe(o, value(p.BlobType), kind, p.ContentMD5))
		}
	}
	return page
}
