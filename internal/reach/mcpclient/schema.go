package mcpclient

import (
	"encoding/json"

	"github.com/cadre/cadre/internal/base/plainjson"
)

type object = map[string]any

// parameters returns a tool's input schema whole, but for the secrets in its
// strings. Calls are checked against it, and each protocol fits it to its provider.
func parameters(input any, redact func(string) string) json.RawMessage {
	if _, isObject := input.(object); !isObject {
		return json.RawMessage(`{"type":"object"}`)
	}
	data, _ := plainjson.Marshal(input)       // it was decoded from JSON
	if redact(string(data)) != string(data) { // one look at the vault, not one for each string
		data, _ = plainjson.Marshal(redacted(input, redact))
	}
	return data
}

func redacted(node any, redact func(string) string) any {
	switch node := node.(type) {
	case string:
		return redact(node)
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = redacted(item, redact)
		}
		return list
	case object:
		copied := make(object, len(node))
		for key, value := range node {
			copied[key] = redacted(value, redact)
		}
		return copied
	}
	return node
}
