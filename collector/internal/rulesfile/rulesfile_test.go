package rulesfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, folder, name, text string) string {
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	const clean = "# ours\nversion: café\nruns:\n  settle: 2s\n"
	for name, text := range map[string]string{
		"clean":     clean,
		"Latin-1":   "# caf\xe9\n" + clean,
		"BOM":       "\ufeff" + clean,
		"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16 LE": utf16(t, unicode.LittleEndian, strings.ReplaceAll(clean, "\n", "\r\n")),
		"UTF-16 BE": utf16(t, unicode.BigEndian, clean),
		"markers":   "---\n" + clean + "---\n",
		"JSON":      "{\n\t\"version\": \"café\",\n\t\"runs\": {\"settle\": \"2s\"}\n}",
	} {
		rules, err := Read(write(t, t.TempDir(), "rules.yaml", text))
		require.NoError(t, err, name)
		require.Equal(t, `{"runs":{"settle":"2s"},"version":"café"}`, string(rules.JSON), name)
	}
}

func TestWhatValuesMean(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       `{}`,
		"# nothing yet\n":                        `{}`,
		"version: 1.10":                          `{"version":"1.10"}`,
		"version: 2026-01-05":                    `{"version":"2026-01-05"}`,
		"a: [{tenant: 42, name: [true]}]":        `{"a":[{"name":["true"],"tenant":"42"}]}`,
		"a: [25, +3, 2.0, .5, 1e3, '7', True]":   `{"a":[25,3,2e+00,5e-01,1e+03,"7",true]}`,
		"a: [no, 007, 1_000, .inf, 2026-01-05,]": `{"a":["no","007","1_000",".inf","2026-01-05"]}`,
		"4.10:":                                  `{"4.10":null}`,
		"a: &p {x: 1, y: 2}\nb: {y: 3, <<: *p}":  `{"a":{"x":1,"y":2},"b":{"x":1,"y":3}}`,
	} {
		rules, err := Read(write(t, t.TempDir(), "rules.yaml", text))
		require.NoError(t, err, text)
		require.Equal(t, want, string(rules.JSON), text)
		require.Equal(t, want == "{}", rules.Empty, text)
	}
}

func TestFaultsNameTheirCause(t *testing.T) {
	endless := "a0: &a0 [x, x, x, x]\n"
	for level := 'a'; level < 'z'; level++ {
		endless += strings.NewReplacer("N", string(level+1), "P", string(level)).Replace("N0: &N0 [*P0, *P0, *P0, *P0]\n")
	}
	for text, want := range map[string]string{
		"runs: {}\nversion: a\nruns: {}": `line 3: the key "runs" is already given on line 1`,
		"a: 1\n---\nb: 2":                "a second YAML document",
		"when: !run.cost_complete":       "single quotes",
		"version: “one”":                 "U+201C",
		"a: b\u00a0":                     "U+00A0",
		"version: caf\xe9":               "UTF-8",
		"a: [1":                          "yaml: line 1",
		"a: &a [*a]":                     "aliases written out",
		endless:                          "aliases written out",
		"prices: {table: missing.json}":  "missing.json",
		"prices: {table: rules.yaml}":    "is not JSON",
	} {
		_, err := Read(write(t, t.TempDir(), "rules.yaml", text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestThePriceTableTakesItsPathsPlace(t *testing.T) {
	folder := t.TempDir()
	table := write(t, folder, "prices.json", utf16(t, unicode.LittleEndian, `[{"z": 1.50, "a": 2}]`))
	rules, err := Read(write(t, folder, "rules.yaml", "prices: {table: prices.json}"))
	require.NoError(t, err)
	require.Equal(t, Rules{JSON: []byte(`{"prices":{"table":[{"z":1.50,"a":2}]}}`), Table: table}, rules)
}
