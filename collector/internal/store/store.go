// Package store does the plugin's work in an object store: each thing once, in bounded time.
// What to store, delete or try again is the plugin's to say.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"runfold/collector/internal/plugin"
)

// Options bounds a store's work.
type Options struct {
	// Timeout is for one job, or for all that one request stores.
	Timeout time.Duration
	// Parallel is how many objects one request writes at a time.
	Parallel int
	// OnError hears of each failure.
	OnError func(key string, err error)
}

// Store is safe for concurrent use.
type Store struct {
	objects objects
	options Options
}

type objects interface {
	put(ctx context.Context, key string, body []byte) error
	exists(ctx context.Context, key string) (bool, error)
	deleteFolder(ctx context.Context, folder string) error
	Close() error
}

// Open does not need the store to be up.
func Open(ctx context.Context, location Location, options Options) (*Store, error) {
	var opened objects
	var err error
	switch location.url.Scheme {
	case "discard":
		opened = discard{}
	case "file":
		opened, err = openFolder(location)
	default:
		opened, err = openBucket(ctx, location)
	}
	if err != nil {
		return nil, err
	}
	return &Store{opened, options}, nil
}

// Close releases the store's connections.
func (s *Store) Close() error { return s.objects.Close() }

// Save hashes and stores a request's payloads, and runs its jobs beside them.
func (s *Store) Save(ctx context.Context, prepared plugin.Prepared) ([]plugin.Stored, []plugin.JobResult) {
	timeout := s.options.Timeout
	if deadline, limited := ctx.Deadline(); limited {
		// Leave time to answer, or a store that hangs would keep the request from ever passing.
		timeout = min(timeout, time.Until(deadline)*3/4)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var group errgroup.Group
	group.SetLimit(s.options.Parallel)
	results := make([]plugin.JobResult, len(prepared.Jobs))
	for n, job := range prepared.Jobs {
		group.Go(func() error { results[n] = s.Run(ctx, job); return nil })
	}
	stored := make([]plugin.Stored, len(prepared.Payloads))
	uploads := make([]*bool, len(stored))
	byKey := make(map[string]*bool, len(stored)) // so that equal payloads are written once
	for n, payload := range prepared.Payloads {
		stored[n].Digest = sha256.Sum256(payload.Body)
		key := payload.Folder + "/" + hex.EncodeToString(stored[n].Digest[:]) + ".json"
		if byKey[key] == nil {
			ok := new(bool)
			byKey[key] = ok
			group.Go(func() error { *ok = s.succeeded(key, s.objects.put(ctx, key, payload.Body)); return nil })
		}
		uploads[n] = byKey[key]
	}
	_ = group.Wait()
	for n, ok := range uploads {
		stored[n].OK = *ok
	}
	return stored, results
}

// Run tries a job once.
func (s *Store) Run(ctx context.Context, job plugin.Job) plugin.JobResult {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	var err error
	found := true
	switch job.Action {
	case plugin.Put:
		err = s.objects.put(ctx, job.Key, job.Body)
	case plugin.LookUp:
		found, err = s.objects.exists(ctx, job.Key)
	case plugin.DeleteFolder:
		err = s.objects.deleteFolder(ctx, job.Key)
	default:
		err = fmt.Errorf("unknown action %d", job.Action)
	}
	switch {
	case !s.succeeded(job.Key, err):
		return plugin.Failed
	case !found:
		return plugin.Absent
	}
	return plugin.Done
}

func (s *Store) succeeded(key string, err error) bool {
	if err != nil {
		s.options.OnError(key, err)
	}
	return err == nil
}

// discard is for benchmarks: it accepts everything and keeps nothing.
type discard struct{}

func (discard) put(context.Context, string, []byte) error    { return nil }
func (discard) exists(context.Context, string) (bool, error) { return false, nil }
func (discard) deleteFolder(context.Context, string) error   { return nil }
func (discard) Close() error                                 { return nil }
