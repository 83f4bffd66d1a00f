package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
)

// folder is a store on a file system. It holds the objects and nothing else.
type folder struct {
	bucket
	root string
}

func openFolder(location Location) (folder, error) {
	root := location.prefix()
	if runtime.GOOS == "windows" {
		root = strings.TrimPrefix(root, "/")
	}
	opened, err := fileblob.OpenBucket(root, &fileblob.Options{
		CreateDir: true,
		NoTempDir: true, // a rename from another file system would fail
		Metadata:  fileblob.MetadataDontWrite,
	})
	return folder{bucket{Bucket: opened}, root}, err
}

func (f folder) put(ctx context.Context, key string, body []byte) error {
	err := f.write(ctx, key, body)
	if errors.Is(err, fs.ErrNotExist) {
		// deleteFolder took the empty parent from under it.
		err = f.write(ctx, key, body)
	}
	return err
}

// write gives an object its name only once all of it is on the disk.
func (f folder) write(ctx context.Context, key string, body []byte) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var file *os.File
	writer, err := f.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: contentType,
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	if err != nil {
		return err
	}
	if _, err = writer.Write(body); err == nil {
		err = file.Sync()
	}
	if err != nil {
		cancel() // or Close would publish the part that was written
	}
	return errors.Join(err, writer.Close())
}

// deleteFolder removes the directories too, which fileblob would leave behind for every run.
func (f folder) deleteFolder(_ context.Context, key string) error {
	if !filepath.IsLocal(key) {
		return fmt.Errorf("%q is outside the store", key)
	}
	path := filepath.Join(f.root, key)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(path)) // fails unless it is empty
	return nil
}
