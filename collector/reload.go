package runfold

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"go.uber.org/zap"

	"runfold/collector/internal/plugin"
	"runfold/collector/internal/rulesfile"
)

const (
	pollInterval = 250 * time.Millisecond
	// A file that changed is read once it has stood still for so many polls, and not in mid-save.
	quietPolls = 4
)

var errEmptied = errors.New("the file is empty, as one is in the middle of a save; write {} for the default rules")

// reloader keeps the host on the plugin and rules that the files hold. It polls, since that alone
// sees every kind of change: a write, a rename, a ConfigMap's swap of links, a network mount.
type reloader struct {
	config  *Config
	host    *host
	logger  *zap.Logger
	metrics *metrics

	pluginDigest [sha256.Size]byte // in force
	rules        []byte            // in force

	table      string // the price table that the rules file names, if any
	read, seen fileStamps
	quiet      int
}

// fileStamps tells one version of the watched files from another. A missing file's stamp is nil.
type fileStamps map[string]os.FileInfo

func (s fileStamps) equal(other fileStamps) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
	})
}

func newReloader(config *Config, host *host, logger *zap.Logger, metrics *metrics) *reloader {
	return &reloader{config: config, host: host, logger: logger, metrics: metrics}
}

func (r *reloader) stamps() fileStamps {
	stamps := fileStamps{}
	for _, path := range []string{r.config.Plugin, r.config.Rules, r.table} {
		if path != "" {
			stamps[path], _ = os.Stat(path)
		}
	}
	return stamps
}

// load is for start-up, when any fault is an error.
func (r *reloader) load() error {
	r.read = r.stamps()
	rules, err := r.readRules()
	if err != nil {
		return r.rulesError(err)
	}
	component, err := os.ReadFile(r.config.Plugin)
	if err == nil {
		err = r.install(component, rules.JSON)
	}
	if _, inRules := errors.AsType[plugin.Problems](err); inRules {
		return r.rulesError(err)
	} else if err != nil {
		return r.pluginError(err)
	}
	return nil
}

func (r *reloader) poll() {
	now := r.stamps()
	if r.quiet++; !now.equal(r.seen) {
		r.seen, r.quiet = now, 0
	}
	if r.quiet < quietPolls || now.equal(r.read) {
		return
	}
	rules, rulesErr := r.readRules()
	component, pluginErr := os.ReadFile(r.config.Plugin)
	if !r.stamps().equal(now) {
		return // written meanwhile, or the rules name a table that has not been seen to stand still
	}
	r.read = now
	if rulesErr == nil && rules.Empty && !bytes.Equal(rules.JSON, r.rules) {
		rulesErr = errEmptied
	}
	if rulesErr != nil {
		rules.JSON = r.rules
	}
	// The plugin goes first, since new rules may need it. Bad rules do not hold it back.
	if pluginErr == nil && sha256.Sum256(component) != r.pluginDigest {
		pluginErr = r.install(component, rules.JSON, r.rules)
	}
	if !bytes.Equal(rules.JSON, r.rules) {
		rulesErr = r.configure(rules.JSON)
	}
	if pluginErr != nil {
		r.metrics.add(badPluginFiles, 1)
		r.logger.Error("The plugin was not reloaded; the old one keeps running", zap.Error(r.pluginError(pluginErr)))
	}
	if rulesErr != nil {
		r.metrics.add(badRulesFiles, 1)
		r.logger.Error("The rules were not reloaded; the old ones stay in force", zap.Error(r.rulesError(rulesErr)))
	}
}

func (r *reloader) readRules() (rulesfile.Rules, error) {
	if r.config.Rules == "" {
		return rulesfile.Defaults(), nil
	}
	rules, err := rulesfile.Read(r.config.Rules)
	r.table = rules.Table
	return rules, err
}

// install starts a plugin with the first of the choices of rules that it accepts.
func (r *reloader) install(component []byte, choices ...[]byte) error {
	compiled, err := plugin.Compile(component, plugin.Options{MemoryMiB: r.config.PluginMemoryMiB, CacheDir: plugin.UserCacheDir()})
	if err != nil {
		return err
	}
	for _, rules := range choices {
		var info plugin.RulesInfo
		if info, err = r.host.install(compiled, rules); err == nil {
			r.pluginDigest = sha256.Sum256(component)
			r.nowInForce("Loaded the plugin", rules, info)
			return nil
		}
	}
	compiled.Close()
	return err
}

func (r *reloader) configure(rules []byte) error {
	info, err := r.host.configure(rules)
	if err == nil {
		r.nowInForce("Reloaded the rules", rules, info)
	}
	return err
}

func (r *reloader) nowInForce(message string, rules []byte, info plugin.RulesInfo) {
	r.rules = rules
	r.metrics.rules.Store(&info)
	r.logger.Info(message,
		zap.String("plugin_version", info.PluginVersion), zap.String("rules_version", info.Version),
		zap.String("rules_hash", info.Hash), zap.String("prices_version", info.PricesVersion))
}

func (r *reloader) rulesError(err error) error {
	return fmt.Errorf("rules %s: %w", r.config.Rules, err)
}

func (r *reloader) pluginError(err error) error {
	return fmt.Errorf("plugin %s: %w", r.config.Plugin, err)
}
