package runfold

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"runfold/collector/internal/store"
)

const mib = 1 << 20

// Config is the processor's settings.
type Config struct {
	// Plugin is the path of runfold.wasm. It is reloaded when it changes.
	Plugin string `mapstructure:"plugin"`
	// Rules is the path of a rules file, or empty for the defaults. It is reloaded when it changes.
	Rules string `mapstructure:"rules"`
	// Store is where payloads go: an s3, gs, azblob or file URL, or a folder.
	Store string `mapstructure:"store"`
	// State is a folder in which open runs survive a clean stop, or empty.
	State string `mapstructure:"state"`
	// MetadataKeys are the request headers that make up the partition.
	MetadataKeys []string `mapstructure:"metadata_keys"`

	// StoreTimeout bounds one request's uploads, and each other piece of store work.
	StoreTimeout time.Duration `mapstructure:"store_timeout"`
	// ParallelUploads is how many objects one request writes at a time.
	ParallelUploads int `mapstructure:"parallel_uploads"`
	// PluginMemoryMiB caps the plugin's memory.
	PluginMemoryMiB uint32 `mapstructure:"plugin_memory_mib"`
	// MaxHeldMiB bounds the roots and summaries not yet delivered. Past it, senders must retry.
	MaxHeldMiB uint32 `mapstructure:"max_held_mib"`
	// ShutdownTimeout is how long a stop waits for the next consumer and the store.
	ShutdownTimeout time.Duration `mapstructure:"shutdown_timeout"`
}

func defaultConfig() *Config {
	return &Config{
		StoreTimeout:    8 * time.Second, // SDKs wait ten seconds for an answer
		ParallelUploads: 16,
		PluginMemoryMiB: 1024,
		MaxHeldMiB:      256,
		ShutdownTimeout: 10 * time.Second,
	}
}

// Validate checks what can be checked without reading a file.
func (c *Config) Validate() error {
	var faults []error
	require := func(holds bool, message string) {
		if !holds {
			faults = append(faults, errors.New(message))
		}
	}
	require(c.Plugin != "", "plugin is required: the path of runfold.wasm")
	require(c.Store != "", "store is required: where payloads go, such as s3://traces/agents")
	if _, err := store.ParseLocation(c.Store); err != nil {
		faults = append(faults, fmt.Errorf("store: %w", err))
	}
	require(!slices.Contains(c.MetadataKeys, ""), "metadata_keys has an empty key")
	require(c.StoreTimeout >= time.Millisecond, "store_timeout must be a duration, such as 8s")
	require(c.ShutdownTimeout >= time.Millisecond, "shutdown_timeout must be a duration, such as 10s")
	require(c.ParallelUploads > 0, "parallel_uploads must be 1 or more")
	require(c.PluginMemoryMiB >= 32 && c.PluginMemoryMiB < 4096, "plugin_memory_mib must be from 32 to 4095")
	require(c.MaxHeldMiB > 0, "max_held_mib must be 1 or more")
	return errors.Join(faults...)
}
