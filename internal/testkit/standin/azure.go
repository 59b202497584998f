package standin

import (
	"context"
	"net"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
)

// Azurite stands in for Blob Storage and Storage Queues. It sends no events and has no hierarchical namespace.
type Azurite struct {
	*process
	// BlobURL and QueueURL end in the account's name.
	BlobURL, QueueURL string
	Blobs             *azblob.Client
	Queues            *azqueue.ServiceClient
}

// StartAzurite starts Azurite with no containers or queues.
func StartAzurite(ctx context.Context) (*Azurite, error) {
	args := []string{"--inMemoryPersistence", "--disableTelemetry", "--silent", "--skipApiVersionCheck"}
	urls := map[string]string{}
	for _, service := range []string{"blob", "queue", "table"} {
		address, err := FreeAddress(ctx)
		if err != nil {
			return nil, err
		}
		host, port, _ := net.SplitHostPort(address)
		args = append(args, "--"+service+"Host", host, "--"+service+"Port", port)
		urls[service] = "http://" + address + "/" + AzureAccount
	}
	a := &Azurite{BlobURL: urls["blob"], QueueURL: urls["queue"]}
	var err error
	if a.Blobs, err = azblob.NewClientFromConnectionString(a.ConnectionString(), nil); err != nil {
		return nil, err
	}
	if a.Queues, err = azqueue.NewServiceClientFromConnectionString(a.ConnectionString(), nil); err != nil {
		return nil, err
	}
	a.process, err = launch(ctx, "azurite", args, []string{"AZURITE_ACCOUNTS=" + AzureAccount + ":" + azureKey}, a.BlobURL, a.QueueURL)
	return a, err
}

// ConnectionString holds the account's endpoints and key.
func (a *Azurite) ConnectionString() string {
	return "DefaultEndpointsProtocol=http;AccountName=" + AzureAccount + ";AccountKey=" + azureKey + ";BlobEndpoint=" + a.BlobURL + ";QueueEndpoint=" + a.QueueURL
}

// CreateBucket makes an empty container.
func (a *Azurite) CreateBucket(ctx context.Context, name string) (Bucket, error) {
	_, err := a.Blobs.CreateContainer(ctx, name, nil)
	return Bucket{Name: name, URL: "abfss://" + name + "@" + AzureAccount + ".dfs.core.windows.net", Endpoint: a.BlobURL}, err
}

// PutGzipped stores gzip data with Content-Encoding: gzip.
func (a *Azurite) PutGzipped(ctx context.Context, b Bucket, key string, data []byte) error {
	_, err := a.Blobs.UploadBuffer(ctx, b.Name, key, data, &azblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}})
	return err
}

// CreateQueue makes an empty queue.
func (a *Azurite) CreateQueue(ctx context.Context, name string) (Queue, error) {
	_, err := a.Queues.CreateQueue(ctx, name, nil)
	return Queue{a.QueueURL + "/" + name, a.QueueURL + "/" + name}, err
}
