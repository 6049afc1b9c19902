package wire

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
)

// maxCount is far above any context window, and far below an overflow when it
// is multiplied by a price.
const maxCount = 100_000_000

// Count is a number that a server may write as a float or a string. Anything
// else but null reads as -1.
type Count int64

// UnmarshalJSON never fails.
func (c *Count) UnmarshalJSON(data []byte) error {
	if Absent(data) {
		return nil
	}
	n, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || math.IsNaN(n) || n < 0 {
		n = -1
	}
	*c = Count(math.Ceil(min(n, maxCount+1)))
	return nil
}

func (c Count) plausible() bool { return c >= 0 && c <= maxCount }

// Text is a string that a server may write as another JSON value, such as an id
// as a number or arguments as an object. It then holds that value's JSON.
type Text string

// UnmarshalJSON reads null as no text.
func (t *Text) UnmarshalJSON(data []byte) error {
	switch {
	case Absent(data):
		return nil
	case data[0] == '"' && bytes.IndexByte(data, '\\') < 0 && utf8.Valid(data):
		data = data[1 : len(data)-1] // the decoder has checked its syntax
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(t))
	}
	*t = Text(data)
	return nil
}

// Absent reports whether a field was left out or null.
func Absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// Blank reports whether text has nothing but white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// IsObject reports whether text is exactly one JSON object.
func IsObject(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && utf8.ValidString(text) && json.Valid([]byte(text))
}

// Unmarshal decodes a provider's JSON, with an error that a user can read.
func Unmarshal(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return errors.New("the reply has an unexpected " + mismatch.Value + " at " + mismatch.Field)
	} else if err != nil {
		return errors.New("the reply is not valid JSON: " + err.Error())
	}
	return nil
}
