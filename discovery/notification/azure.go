package notification

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"

	"github.com/silt/silt/internal/stores"
)

var (
	subjectPattern = regexp.MustCompile(`(?s)^/blobServices/default/containers/([^/]+)/blobs/(.+)$`)
	blobURLPattern = regexp.MustCompile(`(?s)^https?://([^./]+)\.(?:blob|dfs)\.([^/:]+)[^/]*/([^/]+)/(.+)$`)
	accountPattern = regexp.MustCompile(`(?i)/storageAccounts/([^/]+)$`)
)

// gridEvent has the fields of both Event Grid's own schema and CloudEvents.
type gridEvent struct {
	Subject         string
	Topic, Source   string
	EventTime, Time string
	Data            struct {
		API, BlobType, URL, DestinationURL, ETag string
		ContentLength                            *int64
	}
}

func parseEventGrid(kind string, body []byte) ([]arrival, error) {
	var e gridEvent
	if err := decode(body, &e); err != nil {
		return nil, err
	}
	switch kind {
	case "Microsoft.Storage.BlobCreated":
		return e.created()
	case "Microsoft.Storage.BlobRenamed":
		return e.renamed(false)
	case "Microsoft.Storage.DirectoryRenamed":
		return e.renamed(true)
	}
	return nil, nil
}

func (e gridEvent) created() ([]arrival, error) {
	// ADLS announces a file before it has all its content, and again when it is closed.
	if e.Data.API == "CreateFile" || e.Data.API == "SftpCreate" || e.Data.API == "SftpWrite" {
		return nil, nil
	}
	container := stores.Location{Scheme: stores.Azure, Domain: "core.windows.net"}
	if host := blobURLPattern.FindStringSubmatch(e.Data.URL); host != nil {
		container.Account, container.Domain = host[1], host[2]
	} else if account := accountPattern.FindStringSubmatch(cmp.Or(e.Topic, e.Source)); account != nil {
		container.Account = account[1]
	}
	subject := subjectPattern.FindStringSubmatch(e.Subject)
	if subject == nil || container.Account == "" {
		return nil, fmt.Errorf("%w: the event names no blob", ErrUnreadable)
	}
	container.Bucket = subject[1]
	size := e.Data.ContentLength
	if e.Data.API == "FlushWithClose" || e.Data.API == "SftpCommit" {
		size = nil // a flush may state the length of its request, not of the file
	}
	a := described([]string{container.URL() + subject[2]}, e.Data.ETag, size, cmp.Or(e.EventTime, e.Time))
	// No event says when one of these is finished. ADLS announces a copy as it begins.
	if e.Data.BlobType == "AppendBlob" || e.Data.BlobType == "PageBlob" || e.Data.API == "CopyBlob" || e.Data.API == "Flush" {
		a.version, a.size = "", max(a.size, 1) // It may well have content by the time that a worker looks.
		a.growing = true
	}
	return []arrival{a}, nil
}

func (e gridEvent) renamed(folder bool) ([]arrival, error) {
	to := blobURLPattern.FindStringSubmatch(e.Data.DestinationURL)
	if to == nil {
		return nil, fmt.Errorf("%w: the rename names no destination", ErrUnreadable)
	}
	root := stores.Location{Scheme: stores.Azure, Account: to[1], Domain: to[2], Bucket: to[3]}.URL()
	a := arrival{urls: []string{root + to[4]}, folder: folder}
	if path, err := url.PathUnescape(to[4]); err == nil {
		a.urls = append(a.urls, root+path)
	}
	return []arrival{a}, nil
}
