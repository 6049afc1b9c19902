package openaichat

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"sync"

	"github.com/cadre/cadre/internal/model/wire"
)

// largeBound is safely below the 2,000 repetitions that llama.cpp's grammars allow.
const largeBound = 1000

var mayHaveLargeBound = regexp.MustCompile(`(Length|Items)"\s*:\s*(\d{4}|[\d.]+[eE])`)

// plainSchemas remembers withoutLargeBounds, since each request of a session has the same tools.
type plainSchemas struct {
	mu     sync.Mutex
	byText map[string]json.RawMessage
	bytes  int
}

func (p *plainSchemas) of(schema json.RawMessage) json.RawMessage {
	const maxBytes = 1 << 20
	p.mu.Lock()
	plain, known := p.byText[string(schema)]
	p.mu.Unlock()
	if known {
		return plain
	}
	plain = withoutLargeBounds(schema)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes += len(schema); p.byText == nil || p.bytes > maxBytes {
		p.byText, p.bytes = map[string]json.RawMessage{}, len(schema)
	}
	p.byText[string(schema)] = plain
	return plain
}

// withoutLargeBounds drops large limits on the length of strings and arrays from
// a schema. Given one, llama.cpp fails to build its grammar, and without saying
// so constrains no call to any tool. Cadre still checks calls against the whole schema.
func withoutLargeBounds(schema json.RawMessage) json.RawMessage {
	if !mayHaveLargeBound.Match(schema) {
		return schema
	}
	return editMembers(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch keyword {
		case "minLength", "maxLength", "minItems", "maxItems":
			if n, _ := strconv.ParseFloat(string(value), 64); n >= largeBound {
				return nil
			}
		case "items", "additionalProperties":
			return withoutLargeBounds(value)
		case "properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems":
			return editMembers(value, func(_ string, sub json.RawMessage) json.RawMessage { return withoutLargeBounds(sub) })
		}
		return value
	})
}

// editMembers replaces each member of an object or array, and drops it for nil.
// It keeps their order, in which models fill properties in. Any other value, or
// invalid JSON, comes back as it is.
func editMembers(value json.RawMessage, edit func(key string, member json.RawMessage) json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(value))
	opening, _ := decoder.Token()
	isObject := opening == json.Delim('{')
	if !isObject && opening != json.Delim('[') {
		return value
	}
	var members [][]byte
	for decoder.More() {
		var key string
		var label []byte
		if isObject {
			token, _ := decoder.Token() // a fault shows again in Decode
			key, _ = token.(string)
			label, _ = wire.Marshal(key)
			label = append(label, ':')
		}
		var member json.RawMessage
		if decoder.Decode(&member) != nil {
			return value
		}
		if member = edit(key, member); member != nil {
			members = append(members, append(label, member...))
		}
	}
	joined := string(bytes.Join(members, []byte(",")))
	if isObject {
		return json.RawMessage("{" + joined + "}")
	}
	return json.RawMessage("[" + joined + "]")
}
