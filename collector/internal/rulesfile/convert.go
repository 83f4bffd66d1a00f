package rulesfile

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// These rules are those of the runfold command, so that a file means the same to both.

const (
	maxDepth         = 64
	maxExpandedBytes = 32 << 20
	// What a value counts toward maxExpandedBytes beside its text, when aliases are written out.
	valueBytes = 16
)

var (
	// These name things, so 1.10 under one is that text and not a number.
	namingKeys = []string{"version", "name", "agent", "tenant", "prompt_version"}
	// 007, 0x10 and 1_000 are text, though the library would take them for numbers.
	number  = regexp.MustCompile(`^[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
	loneTag = regexp.MustCompile(`^(&\S+\s+)?!(\s|$)`)
	// What word processors and chats put in place of quotes, dashes and spaces.
	lookalike = regexp.MustCompile(`^[‘’“”„–—−：]|[\x{a0}\x{2000}-\x{200b}\x{202f}\x{2060}\x{3000}\x{feff}]`)
)

// converter makes JSON values of YAML nodes.
type converter struct {
	lines [][]rune
	bytes int
}

// hasLoneTag finds `when: ! run.cost_complete`, from which the library drops the ! without a word.
func (c *converter) hasLoneTag(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode || node.Line > len(c.lines) {
		return false
	}
	line := c.lines[node.Line-1]
	start := min(node.Column-1, len(line))
	return loneTag.MatchString(string(line[start:min(start+100, len(line))]))
}

func faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

func (c *converter) value(node *yaml.Node, isName bool, depth int) (any, error) {
	if c.bytes += valueBytes + len(node.Value); c.bytes > maxExpandedBytes || depth > maxDepth {
		return nil, faultAt(node, "with its aliases written out, the file is over %d MiB or %d levels", maxExpandedBytes>>20, maxDepth)
	}
	if !strings.HasPrefix(node.ShortTag(), "!!") || c.hasLoneTag(node) {
		return nil, faultAt(node, "a value that starts with ! is a tag to YAML; put it in single quotes")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, isName, depth)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for n, item := range node.Content {
			var err error
			if items[n], err = c.value(item, isName, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	if strings.ContainsRune(node.Value, utf8.RuneError) {
		return nil, faultAt(node, "this text is not UTF-8; save the file as UTF-8")
	}
	if found := lookalike.FindString(node.Value); found != "" && isPlain(node) {
		return nil, faultAt(node, "%U only looks like a quote, dash, colon or space; type a plain one", []rune(found)[0])
	}
	return scalar(node, isName), nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	entries, lines := map[string]any{}, map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, faultAt(key, "a key must be text")
		}
		if _, err := c.value(key, true, depth); err != nil {
			return nil, err
		}
		value, err := c.value(pair[1], slices.Contains(namingKeys, key.Value), depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			if !merge(entries, value) {
				return nil, faultAt(key, "<< takes a map, or a list of maps")
			}
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return nil, faultAt(key, "the key %q is already given on line %d", key.Value, first)
		}
		entries[key.Value], lines[key.Value] = value, key.Line
	}
	return entries, nil
}

// merge adds the entries that are not there yet.
func merge(entries map[string]any, from any) bool {
	if sources, isList := from.([]any); isList {
		return !slices.ContainsFunc(sources, func(source any) bool { return !merge(entries, source) })
	}
	source, isMap := from.(map[string]any)
	for key, value := range source {
		if _, given := entries[key]; !given {
			entries[key] = value
		}
	}
	return isMap
}

// scalar goes by YAML 1.2 and not by the library's tags, which follow 1.1 in part.
func scalar(node *yaml.Node, isName bool) any {
	text := node.Value
	switch {
	case !isPlain(node) || node.Style == yaml.TaggedStyle && node.Tag == "!!str":
	case slices.Contains([]string{"", "~", "null", "Null", "NULL"}, text):
		return nil
	case isName:
	case slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, text):
		return strings.EqualFold(text, "true")
	case number.MatchString(text):
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
			return whole
		}
		if whole, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 64); err == nil {
			return whole
		}
		if fraction, _ := strconv.ParseFloat(text, 64); strings.ContainsAny(text, ".eE") && !math.IsInf(fraction, 0) {
			return json.Number(strconv.FormatFloat(fraction, 'e', -1, 64)) // 2.0 must not become 2
		}
	}
	return text
}

func isPlain(node *yaml.Node) bool { return node.Style&^yaml.TaggedStyle == 0 }
