package rulesfile

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runfold/collector/internal/plugin"
)

// Spellings on which two readers of YAML could disagree.
var spellings = []string{
	"", "~", "---\n...\n", "{}", "[]", "text", "runs:", "runs: ~",
	"%YAML 1.2\n---\nversion: a", "%YAML 1.1\n---\nversion: a", "version: a\n...\n", "version: a\n---\nversion: b",
	"version: a\rruns:\r  settle: 2s\r", "\ufeffversion: a\r\n", "# caf\xe9\nversion: a", "version: caf\xe9", "\xef\xbb\xbf# \xe9\nversion: a",
	"# \x93quoted\x94\nversion: a", "version:\ta\t# tabs", "runs:\n\tsettle: 2s", "runs:\n  settle: 2s\n\t\nversion: a", "version: a\x00",
	"version: 1.10", "version: 007", "version: 1e3", "version: true", "version: no", "version: null", "version: 'null'", "version: 2026-01-05",
	"version: 12:30", "version: a#b #c", "version: it’s", "version: “a”", "version: a\u00a0", "version: '\u00a0'", "version: a\n  b",
	"version: |\n  a\n  b\n", "version: >-\n  a\n  b\n", "version: |+\n  a\n\n", `version: "\u00e9\t"`, `{"version": "a\/\u00e9\n\"\\"}`, "runs:\n\t# later\n  settle: 2s", "version: !!str 1", "version: !a b",
	`{"version": "\ud83d\ude00"}`, `{"version":"a","runs":{"settle":"2s"}}`, "{version: a,}", "{version:a}", "{version: a:b}",
	"version: a\nversion: b", "version: a\n'version': b", "? version\n: a",
	"anomalies: {max_turns: 010}", "anomalies: {max_turns: 0x10}", "anomalies: {max_turns: 0o10}", "anomalies: {max_turns: 1_000}",
	"anomalies: {max_turns: +3}", "anomalies: {max_turns: 3.0}", "anomalies: {max_turns: '3'}", "anomalies: {max_turns: !!int 3}",
	"anomalies: {max_turns: !!str 3}", "anomalies: {max_turns: !!int '3'}", "anomalies: {max_turns: 99999999999999999999999}",
	"anomalies: {max_cost_usd: 1}", "anomalies: {max_cost_usd: 1.}", "anomalies: {max_cost_usd: .5}", "anomalies: {max_cost_usd: 1e-7}",
	"anomalies: {max_cost_usd: 0.1234567890123456789}", "anomalies: {max_cost_usd: .inf}", "anomalies: {max_cost_usd: 1e999}",
	"anomalies: {max_cost_usd: 1,5}", "anomalies: {max_cost_usd: $1}", "runs: {settle: 10}", "runs: {settle: 0}", "runs: {root: [a*, 'b c', 1]}",
	"anomalies: {overrides: [{tenant: 42, max_turns: 1}, {agent: 1.50, max_turns: 2}]}",
	"anomalies:\n  custom:\n  - name: a\n    when: run.turns > 1 ? true : false",
	"anomalies:\n  custom:\n  - name: a\n    when: !run.cost_complete",
	"anomalies:\n  custom:\n  - name: a\n    when: ! run.cost_complete",
	"anomalies:\n  custom:\n  - {name: a, when: run.turns > 1 && !run.cost_complete}",
	"anomalies:\n  custom:\n  - {name: é, when: ! (run.turns > 1)}", "version: 'a ! b' # ! c",
	"payloads: {base_url: https://example.com/a}", "payloads: {never_move: [*.id]}",
	"prices:\n  models:\n    b: &p {in: 1, out: 2}\n    a: {<<: *p, out: 3}\n    4.10: *p\n    ft:a:b: *p",
	"prices:\n  aliases: {&k a: b}\n  models:\n    *k : {in: 1, out: 1}",
	"prices: {table: prices.json}", "prices: {table: missing.json}",
}

func TestAFileMeansWhatItMeansToTheCommand(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "prices.json", "\ufeff"+`[{"id": "a", "name": "<A>", "api_pattern": "a", "models": [
		{"id": "m", "match": {"equals": "m"}, "prices": {"output_mtok": 1.50, "input_mtok": 1e0}}]}]`)
	paths, err := filepath.Glob("../../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for n, text := range spellings {
		paths = append(paths, write(t, folder, fmt.Sprintf("%d.yaml", n), text))
	}

	const componentPath = "../../../dist/runfold.wasm"
	output, _ := exec.Command("../../../dist/runfold", append([]string{"check", "--plugin", componentPath, "--format", "json"}, paths...)...).Output()
	var checked struct {
		Files []struct {
			Hash string `json:"rules_hash"`
		}
	}
	require.NoError(t, json.Unmarshal(output, &checked))
	require.Len(t, checked.Files, len(paths))

	component, err := os.ReadFile(componentPath)
	require.NoError(t, err)
	compiled, err := plugin.Compile(component, plugin.Options{MemoryMiB: 64, CacheDir: plugin.UserCacheDir()})
	require.NoError(t, err)
	defer compiled.Close()
	instance, err := compiled.Start("file:///store")
	require.NoError(t, err)
	for n, path := range paths {
		var info plugin.RulesInfo // its hash stays empty for a file that is refused
		rules, err := Read(path)
		if err == nil {
			info, err = instance.Configure(rules.JSON)
		}
		text, _ := os.ReadFile(path)
		assert.Equal(t, checked.Files[n].Hash, info.Hash, "%q: %v", text, err)
	}
}
