package mcpclient

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/store"
)

type object = map[string]any

// parameters turns a tool's input schema into one that every provider takes: an
// object with properties, and no alternatives at its root. It may allow more
// than the original, by which the server still judges each call.
func parameters(input any, redact func(string) string) json.RawMessage {
	original, _ := input.(object)
	root := object{}
	maps.Copy(root, original)

	properties, required := members(original, original, 0)
	for _, keyword := range []string{"$schema", "$id", "$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "required"} {
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", properties
	if len(required) > 0 {
		root["required"] = required
	}
	data, _ := store.Marshal(tidy(root, redact)) // it was decoded from JSON
	return data
}

// members gathers the properties that schema or any of its branches has, and the
// names that it requires whichever branch applies.
func members(root, schema object, depth int) (properties object, required []string) {
	const maxDepth = 3 // references may form a cycle
	properties = object{}
	adopt := func(branch any, binding bool) {
		if branch, ok := branch.(object); ok && depth < maxDepth {
			more, needed := members(root, branch, depth+1)
			for name, property := range more {
				properties[name] = either(properties[name], property)
			}
			if binding {
				required = append(required, needed...)
			}
		}
	}
	adopt(referent(root, schema["$ref"]), true)
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			adopt(branch, keyword == "allOf")
		}
	}
	own, _ := schema["properties"].(object)
	maps.Copy(properties, own)
	names, _ := schema["required"].([]any)
	for _, name := range names {
		if name, ok := name.(string); ok && properties[name] != nil {
			required = append(required, name)
		}
	}
	slices.Sort(required)
	return properties, slices.Compact(required)
}

// either allows what a or b does, such as each value of a union's tag.
func either(a, b any) any {
	if a == nil || sameJSON(a, b) {
		return b
	}
	return object{"anyOf": []any{a, b}}
}

// referent follows a reference such as #/$defs/Input, or returns nil.
func referent(root object, ref any) any {
	text, _ := ref.(string)
	path, ok := strings.CutPrefix(text, "#/")
	if !ok {
		return nil
	}
	var node any = root
	for step := range strings.SplitSeq(path, "/") {
		parent, _ := node.(object)
		node = parent[step]
	}
	return node
}

// tidy copies a schema with its strings redacted, and with items for each array,
// which OpenAI and Gemini insist on.
func tidy(node any, redact func(string) string) any {
	data, _ := store.Marshal(node)
	if redact(string(data)) == string(data) { // one look at the vault, not one for each string
		redact = func(s string) string { return s }
	}
	var walk func(any) any
	walk = func(node any) any {
		switch node := node.(type) {
		case string:
			return redact(node)
		case []any:
			list := make([]any, len(node))
			for i, item := range node {
				list[i] = walk(item)
			}
			return list
		case object:
			copied := make(object, len(node))
			for key, value := range node {
				copied[key] = walk(value)
			}
			if kind, _ := node["type"].(string); kind == "array" && node["items"] == nil {
				copied["items"] = object{}
			}
			return copied
		}
		return node
	}
	return walk(node)
}
