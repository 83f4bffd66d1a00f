// Package rulesfile turns a rules file, which is YAML, into the JSON that the plugin takes.
package rulesfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 8 << 20
	maxTableBytes = 16 << 20
)

// Rules is a rules file, read.
type Rules struct {
	JSON []byte
	// Empty says that the file has nothing but comments, which means the defaults.
	Empty bool
	// Table is the path of the price table that the file names. It is set even when that is at fault.
	Table string
}

// Defaults is the rules without a file.
func Defaults() Rules { return Rules{JSON: []byte("{}"), Empty: true} }

// Read reads a rules file, and puts the price table in place of its path.
func Read(path string) (Rules, error) {
	text, err := readText(path, maxFileBytes)
	if err != nil {
		return Rules{}, err
	}
	document, err := parse(text)
	if err != nil {
		return Rules{}, err
	}
	if document == nil {
		return Defaults(), nil
	}
	var rules Rules
	top, _ := document.(map[string]any)
	prices, _ := top["prices"].(map[string]any)
	if table, isPath := prices["table"].(string); isPath {
		if rules.Table = table; !filepath.IsAbs(table) {
			rules.Table = filepath.Join(filepath.Dir(path), table)
		}
		if prices["table"], err = readJSON(rules.Table); err != nil {
			return rules, fmt.Errorf("prices.table: %w", err)
		}
	}
	rules.JSON, err = json.Marshal(document)
	return rules, err
}

func parse(text []byte) (any, error) {
	var found any
	text = forLibrary(text)
	var lines [][]rune
	for line := range bytes.Lines(text) {
		lines = append(lines, bytes.Runes(line))
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		document, err := (&converter{lines: lines}).value(node.Content[0], false, 0)
		switch {
		case err != nil:
			return nil, err
		case document != nil && found != nil:
			return nil, faultAt(&node, "a second YAML document begins; a rules file has one")
		case document != nil:
			found = document
		}
	}
}

var (
	lineEnd    = regexp.MustCompile(`\r\n?`)
	blankLine  = regexp.MustCompile(`(?m)^ *\t[ \t]*(#.*)?$`)
	jsonString = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// forLibrary respells what YAML 1.2 allows and the library, which reads 1.1, refuses.
func forLibrary(text []byte) []byte {
	text = blankLine.ReplaceAll(lineEnd.ReplaceAll(text, []byte("\n")), nil)
	if json.Valid(text) { // for its \/ and its pairs of surrogates
		return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
			var value string
			_ = json.Unmarshal(quoted, &value)
			return strconv.AppendQuoteToASCII(nil, value)
		})
	}
	return bytes.Replace(text, []byte("%YAML 1.2\n"), []byte("%YAML 1.1\n"), 1)
}

func readJSON(path string) (json.RawMessage, error) {
	text, err := readText(path, maxTableBytes)
	if err != nil {
		return nil, err
	}
	var table json.RawMessage
	if err := json.Unmarshal(text, &table); err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", path, err)
	}
	return table, nil
}

// readText reads UTF-8, or UTF-16 with its byte-order mark.
func readText(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err == nil && len(text) > limit {
		err = fmt.Errorf("%s is larger than %d MiB", path, limit>>20)
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd")), err
}
