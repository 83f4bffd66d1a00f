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

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 32 << 20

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
	text, err := readText(path)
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
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		document, err := new(converter).value(node.Content[0], false, 0)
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

func readJSON(path string) (json.RawMessage, error) {
	text, err := readText(path)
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
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator)), maxFileBytes+1))
	if err == nil && len(text) > maxFileBytes {
		err = fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return text, err
}
