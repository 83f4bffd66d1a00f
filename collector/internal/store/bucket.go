package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

const (
	// A payload may be any text, and a browser that follows a reference must not render it.
	contentType       = "application/json"
	parallelDeletions = 8
	maxBufferSize     = 8 << 20
)

// bucket is a cloud's object store, reached with that cloud's usual credential chain.
type bucket struct {
	*blob.Bucket
	// The Google and Azure clients take a buffer of many MiB for each upload, unless told its size.
	needsBufferSize bool
}

func openBucket(ctx context.Context, location Location) (bucket, error) {
	address := url.URL{Scheme: location.url.Scheme, Host: location.url.Host, RawQuery: location.url.RawQuery}
	// Credentials are renewed with this context for as long as the bucket is open.
	opened, err := blob.OpenBucket(context.WithoutCancel(ctx), address.String())
	if err != nil {
		return bucket{}, err
	}
	var client *s3.Client
	isS3 := opened.As(&client)
	if isS3 {
		tuneS3(client, address.Query())
	}
	return bucket{blob.PrefixedBucket(opened, strings.TrimPrefix(location.prefix(), "/")), !isS3}, nil
}

func (b bucket) put(ctx context.Context, key string, body []byte) error {
	options := &blob.WriterOptions{ContentType: contentType}
	if b.needsBufferSize {
		options.BufferSize = min(len(body)+1, maxBufferSize)
	}
	return b.Upload(ctx, key, bytes.NewReader(body), options)
}

func (b bucket) exists(ctx context.Context, key string) (bool, error) { return b.Exists(ctx, key) }

func (b bucket) deleteFolder(ctx context.Context, folder string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletions)
	listing := b.List(&blob.ListOptions{Prefix: folder})
	for {
		object, err := listing.Next(ctx)
		if errors.Is(err, io.EOF) {
			return group.Wait()
		}
		if err != nil {
			return errors.Join(group.Wait(), err)
		}
		group.Go(func() error {
			if err := b.Delete(ctx, object.Key); gcerrors.Code(err) != gcerrors.NotFound {
				return err
			}
			return nil
		})
	}
}
