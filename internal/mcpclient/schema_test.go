package mcpclient

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParametersAreAlwaysAPlainObject(t *testing.T) {
	t.Parallel()
	const empty = `{"properties":{},"type":"object"}`
	for input, want := range map[string]string{
		`null`: empty,
		`true`: empty,
		`{"$schema":"x","type":["object","null"],"properties":null,"required":["gone"]}`: empty,

		`{"properties":{"tags":{"type":"array","description":"as hush"},"type":{"type":"string"}}}`: `{"properties":{` +
			`"tags":{"description":"as [vault]","items":{},"type":"array"},"type":{"type":"string"}},"type":"object"}`,
		`{"oneOf":[{"properties":{"op":{"const":"a"},"x":{}},"required":["x"]},{"properties":{"op":{"const":"b"}}}]}`: `{"properties":{` +
			`"op":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{}},"type":"object"}`,
		`{"$ref":"#/$defs/In","$defs":{"In":{"$ref":"#/$defs/In","properties":{"x":{}},"required":["x"]}}}`: `{` +
			`"$defs":{"In":{"$ref":"#/$defs/In","properties":{"x":{}},"required":["x"]}},"properties":{"x":{}},"required":["x"],"type":"object"}`,
	} {
		var schema any
		if err := json.Unmarshal([]byte(input), &schema); err != nil {
			t.Fatal(err)
		}
		if got := parameters(schema, strings.NewReplacer("hush", "[vault]").Replace); string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", input, got, want)
		}
	}
}
