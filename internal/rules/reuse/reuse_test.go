package reuse

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
)

// afterCall returns the request that follows one call to a tool.
func afterCall(tool, args, result string) Request {
	return Of(model.Model{}, model.Request{Messages: []model.Message{
		{Role: model.User, Text: "Go."},
		{Role: model.Assistant, Calls: []model.ToolCall{{ID: "c", Name: tool, Args: args}}},
		{Role: model.ToolRole, CallID: "c", Text: result},
	}})
}

// Keys are stored, and are in the recordings that users keep.
func TestARequestKeepsItsKey(t *testing.T) {
	request := Of(model.Model{Name: "m", Provider: model.Provider{Name: "p"}}, model.Request{
		System: "Be brief.", Tools: []model.Tool{{Name: "read", Description: "Reads.", Parameters: json.RawMessage(`{"type":"object"}`)}},
		Messages: []model.Message{
			{Role: model.User, Words: 3, Text: "Go. Attached documents\n- \"a\" (5 bytes)\n<document name=\"a\">x", Images: []model.Image{{JPEG: []byte("j"), Label: "A page"}}},
			{Role: model.Assistant, Calls: []model.ToolCall{{ID: "c", Name: "read", Args: "{}"}}},
			{Role: model.ToolRole, CallID: "c", Text: "No.", IsError: true},
		},
	})
	if want := "500b29030c01cacf73f6fc84"; request.Key != want || Hash(request.Parts()...) != want {
		t.Errorf("the key is %s, for %q", request.Key, request.Parts())
	}
}

func TestOnlyCadresOwnIDsAreNoDifference(t *testing.T) {
	for prefix, same := range map[string]bool{"ses_": true, `\ncall_`: true, "crd_": true, "ord_": false, "user_": false, "_": false} {
		a, b := afterCall("read", "{}", prefix+"01ARZ3NDEKTSV4RRFFQ69G5FAV"), afterCall("read", "{}", prefix+"01ARZ3NDEKTSV4RRFFQ69G5FAW")
		if (a.Key == b.Key) != same {
			t.Errorf("two ids that start with %s: the same request is %t", prefix, !same)
		}
	}
}

func TestAReplayOverlooksOnlyTimingsAndItsOwnFile(t *testing.T) {
	for _, c := range []struct {
		tool, command, was, now string
		same                    bool
	}{
		{"bash", "pytest | tail -1", "2 passed in 0.31s", "2 passed in 0.60s", true},
		{"bash", "cd app && rspec", "Finished in 0.3 seconds", "Finished in 0.6 seconds", true},
		{"bash", "time cat big", "real 0m1.0s", "real 0m2.0s", true},
		{"bash", "./configure", "Retry in 30 seconds", "Retry in 900 seconds", false},
		{"bash", "cd app && cat notes | head -3", "Retry in 30s", "Retry in 60s", false},
		{"bash", "git diff", "Retry in 30s", "Retry in 60s", false},
		{"read", "", "Retry in 30s", "Retry in 60s", false},
		{"read_document", "", "Retry in 30s", "Retry in 60s", false},
		{"grep", "", "Retry in 30s", "Retry in 60s", false},
		{"bash", "ls", "a\nz\n", "a\nreplies.json\nz\n", true},
		{"bash", "git status -s", "", "?? ci/replies.json\n", true},
		{"bash", "ls", "a\n", "a\nold-replies.json\n", false},
		{"read", "", "a\n", "a\nreplies.json\n", false},
	} {
		args := fmt.Sprintf(`{"command":%q}`, c.command)
		was, now := afterCall(c.tool, args, c.was), afterCall(c.tool, args, c.now)
		player := NewPlayer(api.Recording{Calls: Pack([]Call{{Agent: "a", Key: was.Key, Parts: was.Parts()}})}, "", "ci/replies.json")
		if found := player.Find(now) != nil; found != c.same {
			t.Errorf("%+v: found is %t", c, found)
		}
		if difference := player.Difference("a", now); !c.same && !strings.Contains(difference, "It differs in [result") {
			t.Errorf("%+v: %s", c, difference)
		}
	}
}

func TestADamagedRecordingIsRefused(t *testing.T) {
	first := api.RecordedCall{Request: []string{strings.Repeat("x", 1<<20)}}
	for want, damaged := range map[string]api.Recording{
		"too long":        {Folder: strings.Repeat("/a", 4096)},
		"lacks parts":     {Calls: []api.RecordedCall{first, {Extends: 1, Shared: 2}}},
		"impossible cost": {Calls: []api.RecordedCall{{Request: []string{"x"}, MicroUSD: -1}}},
		"over 4 GiB":      {Calls: append([]api.RecordedCall{first}, slices.Repeat([]api.RecordedCall{{Extends: 1, Shared: 1}}, 5000)...)},
	} {
		damaged.Version, damaged.Date = api.RecordingVersion, "2026-03-06"
		data, err := json.Marshal(damaged)
		if err == nil {
			_, err = Parse(data)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
