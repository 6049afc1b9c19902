// Package ollama sends Chat Completions requests through Ollama's own routes.
//
// On /v1, Ollama serves a window of its own choosing, as small as 4,096 tokens,
// and drops the start of a longer prompt without a word. On /api/chat the window
// can be set, and a prompt that passes it is refused.
package ollama

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

// Send is model.Protocol's Send.
type Send func(ctx context.Context, body []byte, onText func(string)) (model.Reply, error)

// Server is one Ollama. It is safe for concurrent use.
type Server struct {
	client     *wire.Client
	compatible Send
	surveys    sync.Map // question to *remembered
}

// New returns the server whose client has the base URL of its /v1 routes.
// compatible posts to those, for a proxy that offers no others.
func New(client *wire.Client, compatible Send) *Server {
	return &Server{client: client, compatible: compatible}
}

// Serving is model.Surveyor's.
func (s *Server) Serving(ctx context.Context, m model.Model, relayed bool) (model.Model, error) {
	q := question{name: m.Name, relayed: relayed}
	if !m.WindowAssumed {
		q.window = m.ContextWindow
	}
	found, err := s.survey(ctx, q)
	switch {
	case err != nil:
		return m, nil //nolint:nilerr // the call will meet the same failure, and be retried as any other
	case found.remoteHost != "" && m.AssumedFree:
		return m, fmt.Errorf("Ollama runs %s at %s, not on its own machine, so it may not be free; "+ //nolint:staticcheck // a name
			"state its input_usd_per_mtok and output_usd_per_mtok (0 is valid) under models in cadre.yaml", m.ID, found.remoteHost)
	case found.window > 0:
		m = m.WithWindow(found.window)
	}
	m.Vision = m.Vision || found.vision
	return m, nil
}

// Send takes a Chat Completions request, whose options.num_ctx is the window that was configured, if one was.
func (s *Server) Send(ctx context.Context, body []byte, onText func(string)) (model.Reply, error) {
	request := gjson.ParseBytes(body)
	q := question{name: request.Get("model").Str, window: request.Get("options.num_ctx").Int()}
	found, err := s.survey(ctx, q)
	if err != nil {
		return model.Reply{}, err
	}
	var reply model.Reply
	if found.native {
		reply, err = s.chat(ctx, request, found.window, onText)
	} else {
		reply, err = s.compatible(ctx, body, onText)
	}
	failure, failed := errors.AsType[*model.Error](err)
	switch {
	case !failed:
		return reply, CheckWhole(request, reply)
	case strings.Contains(failure.Message, "requires more"): // system memory
		failure.ShouldRetry = new(false)
		failure.Message += " A smaller context_window for the model in cadre.yaml takes less memory."
	case failure.Kind == model.Aborted, failure.Kind == model.ContextOverflow:
		return reply, err
	}
	s.surveys.Delete(q) // the model may be pulled, or the server replaced, before the next call
	return reply, err
}

func (s *Server) chat(ctx context.Context, request gjson.Result, window int64, onText func(string)) (model.Reply, error) {
	body, err := plainjson.Marshal(translate(request, window))
	if err != nil {
		return model.Reply{}, &model.Error{Kind: model.BadRequest, Message: "encode a request for Ollama: " + err.Error()}
	}
	draft := wire.NewDraft(onText)
	return s.client.Stream(ctx, chatPath, body, draft, &decoder{draft: draft})
}
