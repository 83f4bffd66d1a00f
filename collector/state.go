package runfold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
)

const stateFormat = 1

// savedState is what one process leaves for the next.
type savedState struct {
	Format int `json:"format"`
	// Lost says that there were runs, and that no snapshot has them.
	Lost        bool                 `json:"lost,omitempty"`
	Snapshot    []byte               `json:"snapshot,omitempty"`
	Undelivered []parcel             `json:"undelivered,omitempty"`
	Resends     map[string]time.Time `json:"resends,omitempty"`
}

// stateFile belongs to one running processor. It has a snapshot only between a clean stop and the
// next start: one that is loaded twice would count costs again, and not know of later anomalies.
type stateFile struct {
	path string
	lock *flock.Flock
}

func lockStateFile(folder string, id component.ID) (*stateFile, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	name := filepath.Join(folder, url.QueryEscape(id.String()))
	lock := flock.New(name + ".lock")
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use: give each Collector its own folder, and each pipeline its own processor, such as runfold/a and runfold/b", lock.Path())
	}
	return &stateFile{name + ".state", lock}, nil
}

func (s *stateFile) unlock() { _ = s.lock.Unlock() }

// take reads the file, and leaves in its place what will be true if this process is killed. It sets
// aside a file that it cannot use.
func (s *stateFile) take(logger *zap.Logger) (saved savedState, err error) {
	text, err := os.ReadFile(s.path)
	if err == nil {
		if err = json.Unmarshal(text, &saved); err == nil && saved.Format != stateFormat {
			err = fmt.Errorf("its format is %d, and this Collector reads %d", saved.Format, stateFormat)
		}
		if err != nil {
			aside := s.path + ".rejected"
			logger.Error("The state file cannot be used, and is set aside", zap.String("path", aside), zap.Error(err))
			saved, err = savedState{Lost: true}, os.Rename(s.path, aside)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return savedState{}, err
	}
	return saved, s.save(savedState{Lost: true})
}

func (s *stateFile) save(saved savedState) error {
	saved.Format = stateFormat
	file, err := os.OpenFile(s.path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.NewEncoder(file).Encode(saved), file.Sync(), file.Close()); err != nil {
		return err
	}
	defer s.syncFolder()
	return os.Rename(file.Name(), s.path)
}

// syncFolder makes a rename outlast a power cut, on the systems that can.
func (s *stateFile) syncFolder() {
	if folder, err := os.Open(filepath.Dir(s.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
