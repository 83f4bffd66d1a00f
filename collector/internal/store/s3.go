package store

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The SDK's own pauses come to seconds, and a sender that waits so long for each answer drops spans.
const longestS3Pause = 200 * time.Millisecond

// tuneS3 suits the client to many small uploads, and gives it the runfold command's defaults.
func tuneS3(client *s3.Client, query url.Values) {
	*client = *s3.New(client.Options(), func(options *s3.Options) {
		options.Region = cmp.Or(options.Region, "us-east-1")
		options.Retryer = retry.AddWithMaxBackoffDelay(options.Retryer, longestS3Pause)
		// A server of one's own seldom has a host name for each bucket.
		if (options.BaseEndpoint != nil || query.Has("endpoint")) && !query.Has("use_path_style") {
			options.UsePathStyle = true
		}
		// With ten idle connections, most parallel uploads would begin with a TLS handshake.
		if builder, buildable := options.HTTPClient.(*awshttp.BuildableClient); buildable {
			options.HTTPClient = builder.WithTransportOptions(func(transport *http.Transport) {
				transport.MaxIdleConnsPerHost = transport.MaxIdleConns
			})
		}
	})
}
