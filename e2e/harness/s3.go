package harness

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The S3 server's dummy credentials, and its one bucket.
const (
	S3AccessKey = "runfold-test"
	S3SecretKey = "runfold-test-secret"
	S3Region    = "us-east-1"
	S3Bucket    = "traces"
)

// S3 is a MinIO server. Its objects and address outlast Stop and Start.
type S3 struct {
	Address string
	// Process is the running server. SIGSTOP makes it a store that hangs.
	Process *Process

	t      testing.TB
	folder string
	client *s3.Client
}

// StartS3 starts a server with an empty bucket, installing the program first if need be.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	s := &S3{Address: FreeAddress(t), t: t, folder: t.TempDir()}
	s.client = s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + s.Address),
		UsePathStyle: true,
		Region:       S3Region,
		Credentials:  credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
		Retryer:      aws.NopRetryer{},
	})
	s.Start()
	_, err := s.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(S3Bucket)})
	Must(t, err)
	return s
}

// Start starts a stopped server, and waits until it serves.
func (s *S3) Start() {
	s.t.Helper()
	install := exec.Command(Path(s.t, "e2e/install-s3"))
	install.Stderr = os.Stderr
	program, err := install.Output()
	Must(s.t, err)
	s.Process = Start(s.t, []string{
		"MINIO_ROOT_USER=" + S3AccessKey, "MINIO_ROOT_PASSWORD=" + S3SecretKey,
		"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
	}, strings.TrimSpace(string(program)), "server", "--quiet", "--address", s.Address, s.folder)
	s.Process.WaitListening(s.Address)
	Eventually(s.t, func() error {
		_, err := s.client.ListBuckets(s.t.Context(), nil)
		return err
	})
}

// Stop ends the server at once.
func (s *S3) Stop() { s.Process.Kill() }

// URL is the store at a prefix of the bucket, such as s3://traces/agents.
func (s *S3) URL(prefix string) string { return "s3://" + S3Bucket + "/" + prefix }

// Env leads an AWS SDK, and the runfold command, to this server.
func (s *S3) Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey, "AWS_REGION=" + S3Region,
		"AWS_ENDPOINT_URL=http://" + s.Address, "AWS_ALLOW_HTTP=true",
	}
}

// Keys lists the objects whose key holds every one of the parts, such as "payloads/" and a trace id.
func (s *S3) Keys(parts ...string) (keys []string) {
	s.t.Helper()
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: aws.String(S3Bucket)}); pages.HasMorePages(); {
		page, err := pages.NextPage(s.t.Context())
		Must(s.t, err)
		for _, object := range page.Contents {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(*object.Key, part) }) {
				keys = append(keys, *object.Key)
			}
		}
	}
	return keys
}

// Get reads an object by its key, or by a reference to it.
func (s *S3) Get(key string) ([]byte, error) {
	object, err := s.client.GetObject(s.t.Context(), &s3.GetObjectInput{
		Bucket: aws.String(S3Bucket), Key: aws.String(strings.TrimPrefix(key, s.URL(""))),
	})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

// RequireResolved checks that the spans have references, and that each leads to an object of the
// stated hash and size.
func (s *S3) RequireResolved(spans Spans) {
	s.t.Helper()
	checked := map[string]bool{}
	for _, payload := range spans.Payloads() {
		if payload.Ref == "" || checked[payload.Ref] {
			continue
		}
		checked[payload.Ref] = true
		body, err := s.Get(payload.Ref)
		if err != nil {
			s.t.Fatalf("%s: %v", payload.Ref, err)
		}
		if hash := fmt.Sprintf("sha256:%x", sha256.Sum256(body)); hash != payload.Hash || int64(len(body)) != payload.Size {
			s.t.Fatalf("%+v leads to %d bytes with %s", payload, len(body), hash)
		}
	}
	if len(checked) == 0 {
		s.t.Fatal("the spans have no references")
	}
}
