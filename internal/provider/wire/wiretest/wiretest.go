// Package wiretest runs a protocol adapter against the scripted server.
package wiretest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	"github.com/cadre/cadre/internal/provider/wire"
)

// Key is the key of each endpoint that Serve returns.
const Key = "sk-test-0123456789abcdefghij"

// Adapter is the New of a protocol's package.
type Adapter func(model.Endpoint) model.Protocol

// Serve runs handler on loopback until the test ends.
func Serve(t testing.TB, handler http.Handler) model.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return model.Endpoint{Provider: model.Provider{Name: "acme", BaseURL: server.URL + "/v1", KeyEnv: "ACME_KEY"}, Key: Key}
}

// Script returns a server that gives the replies in turn and then repeats the
// last. The test fails if the server rejects a request.
func Script(t testing.TB, replies ...scripted.Reply) *scripted.Server {
	var calls atomic.Int64
	server := scripted.New(func(context.Context, scripted.Request) scripted.Reply {
		return replies[min(int(calls.Add(1)), len(replies))-1]
	})
	server.Key = Key
	t.Cleanup(func() {
		for _, reason := range server.Rejections() {
			t.Errorf("the server rejected a request: %s", reason)
		}
	})
	return server
}

// Start returns an adapter connected to a server that gives the replies.
func Start(t testing.TB, adapter Adapter, replies ...scripted.Reply) (model.Protocol, *scripted.Server) {
	server := Script(t, replies...)
	return adapter(Serve(t, server)), server
}

// Request returns a request that opens a conversation.
func Request() model.Request {
	return model.Request{
		Model: "test-model", System: "Be brief.", MaxOutputTokens: 4096,
		Messages: []model.Message{{Role: model.User, Text: "Hello"}},
		Tools: []model.Tool{
			{Name: "read", Description: "Reads a file.", Parameters: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)},
			{Name: "list", Description: "Lists files.", Parameters: json.RawMessage(`{"type":"object","properties":{}}`)},
		},
	}
}

// Continue returns req with a reply, as it is after being stored and loaded, and
// with a result for each of its calls, or else another user message.
func Continue(t testing.TB, req model.Request, reply model.Reply) model.Request {
	t.Helper()
	stored, err := json.Marshal(reply.Message)
	var loaded model.Message
	if err := errors.Join(err, json.Unmarshal(stored, &loaded)); err != nil {
		t.Fatalf("store the reply: %v", err)
	}
	req.Messages = append(slices.Clip(req.Messages), loaded)
	for _, call := range loaded.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.ToolRole, CallID: call.ID, Text: "result of " + call.Name})
	}
	if len(loaded.Calls) == 0 {
		req.Messages = append(req.Messages, model.Message{Role: model.User, Text: "Go on."})
	}
	return req
}

// Encode returns the body of req.
func Encode(t testing.TB, p model.Protocol, req model.Request) []byte {
	t.Helper()
	body, err := p.Encode(req)
	if err != nil {
		t.Fatalf("Encode: %v", err)
	}
	return body
}

// Send makes a call that must succeed.
func Send(t testing.TB, p model.Protocol, req model.Request) model.Reply {
	t.Helper()
	reply, err := p.Send(t.Context(), Encode(t, p, req), nil)
	if err != nil {
		t.Fatalf("Send: %v", err)
	}
	return reply
}

// Fail makes a call that must fail with the given kind.
func Fail(t testing.TB, p model.Protocol, kind model.Failure) (model.Reply, *model.Error) {
	t.Helper()
	reply, err := p.Send(t.Context(), Encode(t, p, Request()), nil)
	return reply, Failure(t, err, kind)
}

// Failure returns err, which must be a *model.Error of the given kind.
func Failure(t testing.TB, err error, kind model.Failure) *model.Error {
	t.Helper()
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		t.Fatalf("error = %v, want a *model.Error of kind %s", err, kind)
	}
	if failure.Kind != kind {
		t.Fatalf("kind = %s (%v), want %s", failure.Kind, err, kind)
	}
	return failure
}

// Events returns a reply that streams each payload as an event.
func Events(payloads ...string) scripted.Reply {
	return scripted.Reply{Raw: "data: " + strings.Join(payloads, "\n\ndata: ") + "\n\n"}
}

// WantFields checks top-level fields of a JSON body against their JSON text. An
// empty text means that the field must be absent.
func WantFields(t testing.TB, body []byte, want map[string]string) {
	t.Helper()
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		t.Fatalf("body %s: %v", body, err)
	}
	for name, text := range want {
		if got := canonical(t, string(fields[name])); got != canonical(t, text) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, canonical(t, text))
		}
	}
}

func canonical(t testing.TB, text string) string {
	t.Helper()
	if text == "" {
		return "(absent)"
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	sorted, _ := json.Marshal(value) // it has just been decoded
	return string(sorted)
}

// Fuzz checks what must hold whatever a server sends: the text that was streamed
// is the reply's, the usage is sane, and the reply can be stored and replayed.
func Fuzz(f *testing.F, adapter Adapter, newDecoder func(*wire.Draft) wire.Decoder) {
	p := adapter(model.Endpoint{})
	f.Add(`{"error":{"message":"no","code":429}}`)
	f.Add("event: error\ndata: [{}]\n\n")
	f.Fuzz(func(t *testing.T, body string) {
		var streamed strings.Builder
		draft := wire.NewDraft(func(text string) { streamed.WriteString(text) })
		decoder := newDecoder(draft)
		readErr := wire.Read(strings.NewReader(body), draft, decoder)
		reply := draft.Reply()

		if streamed.String() != reply.Message.Text {
			t.Errorf("streamed %q, but the text is %q", streamed.String(), reply.Message.Text)
		}
		if u := reply.Usage; min(u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.Output-u.Reasoning, reply.OutputBytes) < 0 {
			t.Errorf("usage = %+v, with %d bytes of output", u, reply.OutputBytes)
		}
		if readErr == nil && wire.Blank(reply.Message.Text) && len(reply.Message.Calls) == 0 && !reply.Truncated {
			t.Error("an empty reply passed for a success")
		}
		if native := decoder.Native(); native != nil {
			data, err := plainjson.Marshal(native)
			if err != nil {
				t.Fatalf("store the native data: %v", err)
			}
			reply.Message.Native = &model.Native{API: decoder.API(), Model: Request().Model, Data: data}
		}
		if replay := Encode(t, p, Continue(t, Request(), reply)); !json.Valid(replay) || !utf8.Valid(replay) {
			t.Errorf("the replay is not valid JSON: %s", replay)
		}
	})
}
