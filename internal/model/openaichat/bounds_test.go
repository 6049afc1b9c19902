package openaichat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"testing"

	"github.com/cadre/cadre/internal/model/wire/wiretest"
)

func TestLargeBoundsAreDroppedAndAllElseKeepsItsPlace(t *testing.T) {
	t.Parallel()
	for schema, want := range map[string]string{ // "" for no change
		`{"properties":{"z":{"minLength":1,"maxLength":20000},"a":{"maxLength":999}}}`: `{"properties":{"z":{"minLength":1},"a":{"maxLength":999}}}`,
		`{"maxItems": 1000, "items": {"anyOf": [{"maxLength": 2e4}, true]}}`:           `{"items":{"anyOf":[{},true]}}`,
		`{"$defs":{"maxLength":{"maxLength":5000,"maximum":5000}}}`:                    `{"$defs":{"maxLength":{"maximum":5000}}}`,
		`{"const":{"maxLength":5000}}`:                                                 "",
		`{"maxLength":5000,"cut`:                                                       "",
	} {
		if got, want := string(withoutLargeBounds(json.RawMessage(schema))), cmp.Or(want, schema); got != want {
			t.Errorf("%s:\n got %s\nwant %s", schema, got, want)
		}
	}
}

func TestOnlyOpenAIIsSentLargeBounds(t *testing.T) {
	t.Parallel()
	req := wiretest.Request()
	req.Tools[0].Parameters = json.RawMessage(`{"type":"object","properties":{"message":{"type":"string","maxLength":20000}}}`)
	for baseURL, want := range map[string]bool{"https://api.openai.com/v1": true, "": false} {
		if body := encodeFor(t, baseURL, req); bytes.Contains(body, []byte("maxLength")) != want {
			t.Errorf("%q: want maxLength %v in %s", baseURL, want, body)
		}
	}
}
