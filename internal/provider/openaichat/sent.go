package openaichat

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// sentRequest is a body that Encode made.
type sentRequest struct {
	body  []byte
	model string
}

// constrainedTo returns the tool whose arguments are the reply's format, or "".
func (s sentRequest) constrainedTo() string {
	if !bytes.Contains(s.body, []byte(`_format":`)) { // far quicker than a parse, from so rare a byte
		return ""
	}
	return gjson.GetBytes(s.body, "response_format.json_schema.name").Str
}

// mayBreak reports whether keeping a rule could make the request a different one.
func (s sentRequest) mayBreak(rule rules) bool {
	switch rule {
	case refusesForce:
		return gjson.GetBytes(s.body, "tool_choice").Exists()
	case refusesFormat:
		return s.constrainedTo() != ""
	default:
		return bytes.Contains(s.body, []byte(`"tool_calls":`))
	}
}
