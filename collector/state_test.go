package runfold

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
)

func stateHolding(t *testing.T, text string) *stateFile {
	state, err := lockStateFile(t.TempDir(), component.MustNewIDWithName("runfold", "a/b"))
	require.NoError(t, err)
	t.Cleanup(state.unlock)
	require.NoError(t, os.WriteFile(state.path, []byte(text), 0o600))
	return state
}

func TestTheFirstFormatIsReadOnce(t *testing.T) {
	state := stateHolding(t, `{"format":1,"snapshot":"c25hcHNob3Q=","undelivered":[{"partition":"tenant=acme","batch":"cm9vdA=="}],
		"resends":{"01/02/tenant=acme":"2026-01-05T00:00:00Z"}}`)
	saved, err := state.take(zap.NewNop())
	require.NoError(t, err)
	require.Equal(t, savedState{
		Format:      1,
		Snapshot:    []byte("snapshot"),
		Undelivered: []parcel{{"tenant=acme", []byte("root")}},
		Resends:     map[string]time.Time{"01/02/tenant=acme": time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)},
	}, saved)
	saved, err = state.take(zap.NewNop())
	require.NoError(t, err)
	require.Equal(t, savedState{Format: 1, Lost: true}, saved)
}

func TestAnUnreadableStateIsSetAside(t *testing.T) {
	for _, text := range []string{"", `{"format":1,"snap`, `{"format":2}`} {
		state := stateHolding(t, text)
		saved, err := state.take(zap.NewNop())
		require.NoError(t, err)
		require.Equal(t, savedState{Lost: true}, saved)
		require.FileExists(t, state.path+".rejected")
	}
}
