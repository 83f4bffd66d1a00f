// Package plugin calls a runfold component, as wit/plugin.wit defines it, on wazero.
//
// wazero has no component model. The interface has no imports and no resources, so the component
// holds one core module, which this package takes out and calls through the canonical ABI.
package plugin

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	interfaceName = "runfold:plugin/processor@"
	// Releases of the interface that differ only in their last number are compatible.
	spokenVersion = "0.1."

	componentHeader   = "\x00asm\x0d\x00\x01\x00"
	coreModuleSection = 1
	pagesPerMiB       = 16
)

// Options says how a plugin is compiled.
type Options struct {
	// MemoryMiB caps each instance. It is the only cap: wazero's time-out costs ten times the speed.
	MemoryMiB uint32
	// CacheDir keeps compiled code between starts. It may be empty.
	CacheDir string
}

// UserCacheDir is the usual CacheDir, or empty for a user who has no cache folder.
func UserCacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "runfold", "collector")
}

// Plugin is a compiled component, from which instances are made.
type Plugin struct {
	cache   wazero.CompilationCache
	runtime wazero.Runtime
	module  wazero.CompiledModule
	prefix  string // of the exports' names
}

// Compile checks a component against the interface and compiles it.
func Compile(component []byte, options Options) (*Plugin, error) {
	core, err := coreModule(component)
	if err != nil {
		return nil, err
	}
	plugin, err := compile(core, options)
	if err != nil && options.CacheDir != "" {
		// A cache that is read-only, full or damaged only costs time.
		plugin, err = compile(core, Options{MemoryMiB: options.MemoryMiB})
	}
	if err != nil {
		return nil, err
	}
	if plugin.prefix, err = exportPrefix(plugin.module); err != nil {
		plugin.Close()
		return nil, err
	}
	return plugin, nil
}

func compile(core []byte, options Options) (plugin *Plugin, err error) {
	cache := wazero.NewCompilationCache()
	if options.CacheDir != "" {
		if cache, err = wazero.NewCompilationCacheWithDir(options.CacheDir); err != nil {
			return nil, err
		}
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	config := wazero.NewRuntimeConfig().
		WithCompilationCache(cache).
		WithDebugInfoEnabled(false).
		WithMemoryLimitPages(options.MemoryMiB * pagesPerMiB)
	plugin = &Plugin{cache: cache, runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	if plugin.module, err = plugin.runtime.CompileModule(ctx, core); err != nil {
		plugin.Close()
		return nil, fmt.Errorf("its core module does not compile: %w", err)
	}
	return plugin, nil
}

// Close frees the compiled code and every instance.
func (p *Plugin) Close() {
	_ = p.runtime.Close(context.Background())
	_ = p.cache.Close(context.Background())
}

func coreModule(component []byte) ([]byte, error) {
	rest, isComponent := bytes.CutPrefix(component, []byte(componentHeader))
	if !isComponent {
		return nil, errors.New("it is not a WebAssembly component; use runfold.wasm")
	}
	var modules [][]byte
	for len(rest) > 0 {
		size, width := binary.Uvarint(rest[1:])
		if width <= 0 || size > uint64(len(rest)-1-width) {
			return nil, errors.New("the component is cut short")
		}
		id, body := rest[0], rest[1+width:]
		if id == coreModuleSection {
			modules = append(modules, body[:size])
		}
		rest = body[size:]
	}
	if len(modules) != 1 {
		return nil, fmt.Errorf("the component holds %d core modules, and a runfold plugin has one", len(modules))
	}
	return modules[0], nil
}

// exportPrefix finds the interface among the module's exports, and checks each function's type.
func exportPrefix(module wazero.CompiledModule) (string, error) {
	exports := module.ExportedFunctions()
	version := ""
	for name := range exports {
		if rest, found := strings.CutPrefix(name, interfaceName); found && !strings.HasPrefix(version, spokenVersion) {
			version, _, _ = strings.Cut(rest, "#")
		}
	}
	if version == "" || module.ExportedMemories()["memory"] == nil || exports["cabi_realloc"] == nil {
		return "", errors.New("it is not a runfold plugin: it does not export runfold:plugin/processor")
	}
	if !strings.HasPrefix(version, spokenVersion) {
		return "", fmt.Errorf("it has interface version %s, and this Collector speaks %sx", version, spokenVersion)
	}
	prefix := interfaceName + version + "#"
	for _, want := range signatures {
		got := exports[prefix+want.name]
		if got == nil || typeNames(got.ParamTypes()) != want.params || typeNames(got.ResultTypes()) != want.result {
			return "", fmt.Errorf("its function %q is missing, or not that of interface version %s", want.name, version)
		}
	}
	return prefix, nil
}

func typeNames(types []api.ValueType) string {
	names := make([]string, len(types))
	for i, valueType := range types {
		names[i] = api.ValueTypeName(valueType)
	}
	return strings.Join(names, " ")
}
