package runfold

import (
	"context"
	"net/url"
	"strings"

	"go.opentelemetry.io/collector/client"
)

// partitionOf writes a request's metadata as a sorted query string, such as `x-scope-orgid=acme`.
// That needs no table to be read back, even after a restart with other settings.
func partitionOf(ctx context.Context, keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	metadata := client.FromContext(ctx).Metadata
	values := url.Values{}
	for _, key := range keys {
		values[strings.ToLower(key)] = metadata.Get(key)
	}
	return values.Encode()
}

// withPartition gives spans that leave later the metadata of their request.
func withPartition(ctx context.Context, partition string) context.Context {
	values, _ := url.ParseQuery(partition)
	return client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(values)})
}
