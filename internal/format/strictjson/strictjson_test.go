package strictjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/format/strictjson"
)

const everyShape = "\uFEFF" + `{
	"id": "agt_1", "name": "lead", "description": null, "max_output_tokens": 4e3,
	"fallback_models": [],
	"budget": {"cap_usd": 0.10, "max_task_micro_usd": 9007199254740993, "max_task_tokens": null},
	"handoffs": ["a"],
	"multiagent": {"type": "coordinator", "agents": ["self", {"type": "agent", "id": "agt_2", "version": 2.0}]},
	"tools": {"configs": {"bash": {"enabled": false, "config": {"n": 12345678901234567890}}, "read": null}},
	"output_schema": {"z": 1, "a": null},
	"metadata": {"big": 12345678901234567890, "none": null, "list": [null]}
}`

func TestDecode(t *testing.T) {
	t.Parallel()
	big := json.Number("12345678901234567890")
	want := api.Agent{ID: "agt_1", AgentSpec: api.AgentSpec{
		Name: "lead", MaxOutputTokens: 4000, FallbackModels: []string{},
		Budget:       api.Budget{CapUSD: "0.10", MaxTaskMicroUSD: new(int64(9007199254740993))},
		Handoffs:     api.Handoffs{Mode: api.HandoffNamed, Names: []string{"a"}},
		Multiagent:   api.Multiagent{Type: "coordinator", Agents: []api.RosterEntry{{Type: "self"}, {Type: "agent", ID: "agt_2", Version: 2}}},
		Tools:        &api.Tools{Configs: map[string]api.ToolConfig{"bash": {Enabled: new(false), Config: map[string]any{"n": big}}}},
		OutputSchema: json.RawMessage(`{"z": 1, "a": null}`),
		Metadata:     map[string]any{"big": big, "none": nil, "list": []any{nil}},
	}}
	var got api.Agent
	if err := strictjson.Decode([]byte(everyShape), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLenientTypesAgreeWithEncodingJSON(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		`{"multiagent": true}`, `{"multiagent": false}`, `{"multiagent": {"type": "coordinator"}}`,
		`{"multiagent": {"agents": ["agt_1", "advisor:m"], "board": true}}`,
		`{"tools": ["bash"]}`, `{"tools": {}}`, `{"handoffs": "team"}`, `{"budget": {"cap_usd": "$5"}}`, `null`,
	} {
		var got, want api.AgentUpdate
		if err := errors.Join(strictjson.Decode([]byte(text), &got), json.Unmarshal([]byte(text), &want)); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestNullLeavesAFieldUnset(t *testing.T) {
	t.Parallel()
	var got api.AgentUpdate
	if err := strictjson.Decode([]byte(`{"output_schema": null, "multiagent": null, "name": null}`), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(api.AgentUpdate{}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, param, message string }{
		{" ", "", "it is empty"},
		{"{\n  \"name\": 'a'}", "", "line 2, column 11"},
		{`{"name": "a"`, "", "unexpected end"},
		{`{} {}`, "", "after top-level value"},
		{"{\"name\": \"caf\xe9\"}", "", "not UTF-8"},
		{`[]`, "", "want an object, got a list"},
		{`{"Name": "a"}`, "Name", `unknown field; did you mean "name"?`},
		{`{"anme": null}`, "anme", `did you mean "name"?`},
		{`{"name": "a", "n\u0061me": "b"}`, "name", "given twice"},
		{`{"name": 5}`, "name", "want text, got a number; put it in quotes"},
		{`{"version": "5"}`, "version", "want a whole number, got text"},
		{`{"version": 1.5}`, "version", "want a whole number, got 1.5"},
		{`{"version": 1e19}`, "version", "out of range"},
		{`{"version": 1e999999999}`, "version", "out of range"},
		{`{"created_at": 5}`, "created_at", "want a time such as"},
		{`{"structured_output_required": "yes"}`, "structured_output_required", "want true or false"},
		{`{"fallback_models": "m"}`, "fallback_models", "want a list"},
		{`{"fallback_models": ["m", null]}`, "fallback_models[1]", "empty"},
		{`{"budget": {"cap_usd": true}}`, "budget.cap_usd", "want an amount of dollars"},
		{`{"budget": {"zzz": 1}}`, "budget.zzz", "valid: cap_micro_usd, "},
		{`{"handoffs": {"Mode": 1}}`, "handoffs", `want true, false, "team"`},
		{`{"multiagent": "yes"}`, "multiagent", "want true, false or"},
		{`{"multiagent": {"agents": ["a", {"id": 7}]}}`, "multiagent.agents[1].id", "want text"},
		{`{"multiagent": {"agents": [7]}}`, "multiagent.agents[0]", "want an agent's id"},
		{`{"tools": {"configs": {"bash": {"enable": true}}}}`, "tools.configs.bash.enable", `"enabled"`},
		{`{"output_schema": {"a": 1, "a": 2}}`, "output_schema.a", "given twice"},
	} {
		err := strictjson.Decode([]byte(c.text), new(api.Agent))
		got, ok := errors.AsType[*api.Error](err)
		if !ok || got.Code != api.CodeValidationFailed || got.Param != c.param || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s: got %#v, want %q at %q", c.text, err, c.message, c.param)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	t.Parallel()
	for depth, fits := range map[int]bool{strictjson.MaxDepth: true, strictjson.MaxDepth + 1: false, 100_000: false} {
		text := strings.Repeat("[", depth) + strings.Repeat("]", depth)
		if err := strictjson.Decode([]byte(text), new(any)); (err == nil) != fits {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
}

func TestOuterFieldHidesEmbeddedOne(t *testing.T) {
	t.Parallel()
	var got struct {
		*api.Deleted
		ID uint8 `json:"id"`
	}
	if err := strictjson.Decode([]byte(`{"id": 7, "object": "agent"}`), &got); err != nil || got.ID != 7 || got.Object != "agent" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(everyShape))
	f.Add([]byte(`{"multiagent": true, "tools": ["bash"], "created_at": "2026-08-01T12:00:00Z"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := strictjson.Decode(data, new(api.Agent))
		if _, refused := errors.AsType[*api.Error](err); err != nil && !refused {
			t.Errorf("not a refusal: %v", err)
		}
		if err == nil && !json.Valid([]byte(strings.TrimPrefix(string(data), "\uFEFF"))) {
			t.Error("accepted invalid JSON")
		}
	})
}

func FuzzAnythingReadsAsInEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		everyShape, `"\\"`, `"\\\""`, `["a\\", "\"", "\ud83d\ude00\ud83d\u0041", ""]`, `{"":{},"\u0061":[[],-0.5e+3,true,false,null]}`, "\t1\r\n", `{"a":1,"\u0061":2}`,
		`[1,]`, `{"a"}`, `"\`, "1\x00", `[1 2]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want any
		data = bytes.TrimLeft(data, "\uFEFF")
		err := strictjson.Decode(data, &got)
		if strictjson.Valid(data) != (err == nil) {
			t.Errorf("Valid differs from Decode, which gave %v", err)
		}
		if err != nil {
			return
		}
		standard := json.NewDecoder(bytes.NewReader(data))
		standard.UseNumber()
		if err := standard.Decode(&want); err != nil || !json.Valid(data) {
			t.Fatalf("accepted invalid JSON: %v", err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
