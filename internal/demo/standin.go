package demo

import (
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/model/scripted"
)

// ScriptedModel is the id of the stand-in. It says what it is wherever it shows.
const ScriptedModel = "scripted/contract-reader"

const standInConfig = `
providers:
  scripted: {api: openai-chat, base_url: "http://%s/v1"}
models:
  %s: {input_usd_per_mtok: 1, output_usd_per_mtok: 4, context_window: 1000000, max_output_tokens: 8192}
limits: {team_concurrency: %d}
`

// StandIn is a model server on the loopback interface. Like a real model, it
// knows only what each request tells it.
type StandIn struct {
	// Config makes ScriptedModel usable.
	Config *config.Config
	server *http.Server
}

// StartStandIn starts a stand-in, which the caller must Close. A leisurely one
// takes about a second over each reply.
func StartStandIn(ctx context.Context, leisurely bool) (*StandIn, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	cfg, err := config.Parse("the demo's configuration", fmt.Appendf(nil, standInConfig, listener.Addr(), ScriptedModel, MaxDocuments))
	if err != nil {
		listener.Close()
		return nil, err
	}
	handler := scripted.New(func(ctx context.Context, req scripted.Request) scripted.Reply {
		if leisurely {
			linger(ctx, req)
		}
		return answer(req)
	})
	s := &StandIn{Config: cfg, server: &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}}
	go s.server.Serve(listener) //nolint:errcheck // A failure shows as calls that cannot connect.
	return s, nil
}

// Close stops the stand-in.
func (s *StandIn) Close() error { return s.server.Close() }

// linger waits for a time that differs between requests, so that reviewers
// finish one by one.
func linger(ctx context.Context, req scripted.Request) {
	const least, spread = 400, 900 // milliseconds
	wait := least + crc32.ChecksumIEEE([]byte(req.Messages[0].Text))%spread
	select {
	case <-time.After(time.Duration(wait) * time.Millisecond):
	case <-ctx.Done():
	}
}

const quotedName = `("(?:[^"\\]|\\.)*")`

var (
	listedDocument   = regexp.MustCompile(`(?m)^- ` + quotedName + ` \(\d+ bytes\)(.*)$`)
	enclosedDocument = regexp.MustCompile(`(?s)<document name=` + quotedName + `>\n(.*)\n</document>`)
)

// answer plays whichever part the request calls for.
func answer(req scripted.Request) scripted.Reply {
	brief := req.Messages[0].Text
	if slices.ContainsFunc(req.Tools, func(tool model.Tool) bool { return tool.Name == "submit_output" }) {
		parts := enclosedDocument.FindStringSubmatch(brief)
		if parts == nil {
			return scripted.Reply{Text: "I was given no document."}
		}
		return scripted.Reply{Calls: []model.ToolCall{scripted.Call("submit_output", read(unquote(parts[1]), parts[2]))}}
	}

	var readable, unreadable []string
	for _, parts := range listedDocument.FindAllStringSubmatch(brief, -1) {
		if remark := parts[2]; remark == "" {
			readable = append(readable, unquote(parts[1]))
		} else {
			unreadable = append(unreadable, unquote(parts[1]))
		}
	}
	if len(req.Messages) > 1 || len(readable) == 0 {
		return scripted.Reply{Text: merge(reviewsIn(req.Messages), append(readable, unreadable...))}
	}
	var calls []model.ToolCall
	for _, name := range readable {
		calls = append(calls, scripted.Call("send_to_agent", map[string]any{
			"agent": reviewer, "wait": true, "files": []string{name},
			"message": "Report this document's fee, term, renewal and notice, and the sentence that most needs attention.",
		}))
	}
	return scripted.Reply{Calls: append(calls, scripted.Call("wait_for_agents", nil))}
}

func unquote(quoted string) string {
	if name, err := strconv.Unquote(quoted); err == nil {
		return name
	}
	return quoted
}
