package runfold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.opentelemetry.io/collector/component"
)

const stateFormat = 1

var errUnreadableState = errors.New("the state file cannot be used")

// savedState is what a clean stop leaves for the next start.
type savedState struct {
	Format      int      `json:"format"`
	Snapshot    []byte   `json:"snapshot"`
	Undelivered []parcel `json:"undelivered"`
}

// stateFile belongs to one running processor. It exists only between a clean stop and the next
// start: a snapshot loaded twice would count costs again, and not know of later anomalies.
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

// take reads the file, if there is one, and removes it.
func (s *stateFile) take() (savedState, error) {
	text, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return savedState{}, nil
	} else if err != nil {
		return savedState{}, err
	}
	var saved savedState
	if err = json.Unmarshal(text, &saved); err == nil && saved.Format != stateFormat {
		err = fmt.Errorf("its format is %d, and this Collector reads %d", saved.Format, stateFormat)
	}
	if err != nil {
		aside := s.path + ".rejected"
		if err := os.Rename(s.path, aside); err != nil {
			return savedState{}, err
		}
		return savedState{}, fmt.Errorf("%w and is now %s: %w", errUnreadableState, aside, err)
	}
	err = os.Remove(s.path)
	s.syncFolder()
	return saved, err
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

// syncFolder makes a rename or removal outlast a power cut, on the systems that can.
func (s *stateFile) syncFolder() {
	if folder, err := os.Open(filepath.Dir(s.path)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
