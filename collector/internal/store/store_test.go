package store

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"runfold/collector/internal/plugin"
)

func open(t *testing.T, setting string) *Store {
	location, err := ParseLocation(setting)
	require.NoError(t, err)
	store, err := Open(t.Context(), location, Options{time.Minute, 4, func(key string, err error) { t.Log(key, err) }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestReferencesHaveNoQueryAndNoSlashAtTheEnd(t *testing.T) {
	here, err := os.Getwd()
	require.NoError(t, err)
	for setting, want := range map[string]string{
		"s3://traces": "s3://traces",
		"S3://traces//agents/?region=eu-west-1&endpoint=http://127.0.0.1:9000": "s3://traces/agents",
		"azblob://traces/a b":        "azblob://traces/a%20b",
		"file://localhost/var/runs/": "file:///var/runs",
		"/var/100% runs":             "file:///var/100%25%20runs",
		"./runs":                     "file://" + here + "/runs",
	} {
		location, err := ParseLocation(setting)
		require.NoError(t, err)
		require.Equal(t, want, location.URL())
	}
}

func TestBadLocationsRepeatNoSecret(t *testing.T) {
	for setting, want := range map[string]string{
		"s3://key:secret@traces":   "credentials",
		"s3://key:secret/x@traces": "not a URL",
		"s3:/traces":               "names no bucket",
		"s3://traces?prefix=a/":    "as the URL's path",
		"file://runs":              "three slashes",
		"https://traces":           "none of",
	} {
		_, err := ParseLocation(setting)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAFolder(t *testing.T) {
	root := filepath.Join(t.TempDir(), "new")
	store := open(t, root)
	payload := plugin.Payload{Folder: "payloads/trace/1", Body: []byte("text")}
	stored, results := store.Save(t.Context(), plugin.Prepared{
		Payloads: []plugin.Payload{payload, payload},
		Jobs:     []plugin.Job{{Action: plugin.Put, Key: "keep/trace"}},
	})
	want := plugin.Stored{OK: true, Digest: sha256.Sum256(payload.Body)}
	require.Equal(t, []plugin.Stored{want, want}, stored)
	require.Equal(t, []plugin.JobResult{plugin.Done}, results)
	files, _ := filepath.Glob(root + "/payloads/trace/1/*")
	require.Equal(t, []string{fmt.Sprintf("%s/payloads/trace/1/%x.json", root, want.Digest)}, files)

	run := func(action plugin.Action, key string) plugin.JobResult {
		return store.Run(t.Context(), plugin.Job{Action: action, Key: key})
	}
	require.Equal(t, plugin.Done, run(plugin.LookUp, "keep/trace"))
	require.Equal(t, plugin.Absent, run(plugin.LookUp, "keep/other"))
	require.Equal(t, plugin.Failed, run(plugin.Put, "keep/trace/under-a-file"))
	require.Equal(t, plugin.Failed, run(plugin.DeleteFolder, "../new/"))
	require.Equal(t, plugin.Done, run(plugin.DeleteFolder, "payloads/trace/1/"))
	require.Equal(t, plugin.Done, run(plugin.DeleteFolder, "payloads/trace/1/"))
	require.NoDirExists(t, root+"/payloads/trace")
}

// The end-to-end tests have a real S3 server. These two clouds get one that only notes an upload.
func TestTheOtherCloudsAreSentTheObject(t *testing.T) {
	requests := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		requests <- request.URL.Path + " " + string(body)
		if request.Method == http.MethodPut {
			response.WriteHeader(http.StatusCreated)
			return
		}
		fmt.Fprint(response, "{}")
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	t.Setenv("STORAGE_EMULATOR_HOST", host)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "account")
	t.Setenv("AZURE_STORAGE_KEY", "ZHVtbXk=")

	for _, setting := range []string{"gs://traces/agents", "azblob://traces/agents?protocol=http&localemu=true&domain=" + host} {
		result := open(t, setting).Run(t.Context(), plugin.Job{Action: plugin.Put, Key: "runs/a.json", Body: []byte("the body")})
		require.Equal(t, plugin.Done, result, setting)
		require.Regexp(t, `(?s)/traces/.*agents/runs/a\.json.*the body`, <-requests)
	}
}

func TestAnS3ServerOfOnesOwnNeedsOnlyItsEndpoint(t *testing.T) {
	paths := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { paths <- request.URL.Path }))
	defer server.Close()
	endpoint, none := strings.Replace(server.URL, "127.0.0.1", "localhost", 1), filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": endpoint,
		"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_ENDPOINT_URL_S3": "",
	} {
		t.Setenv(name, value)
	}
	for _, setting := range []string{"s3://traces/agents", "s3://traces/agents?endpoint=" + endpoint} {
		require.Equal(t, plugin.Done, open(t, setting).Run(t.Context(), plugin.Job{Action: plugin.Put, Key: "runs/a.json"}), setting)
		require.Equal(t, "/traces/agents/runs/a.json", <-paths)
	}
}
