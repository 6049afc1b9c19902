package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"
)

// The baseline is the least that a Go program must do for the same result: ten
// calls on open connections, with one small tool. It checks and stores nothing.

var bareTools = json.RawMessage(`[{"type":"function","function":{"name":"send_to_agent","description":"Give an agent a brief.",` +
	`"parameters":{"type":"object","properties":{"agent":{"type":"string"},"message":{"type":"string"}}}}}]`)

type chatRequest struct {
	Model     string          `json:"model"`
	Stream    bool            `json:"stream"`
	MaxTokens int             `json:"max_tokens"`
	Tools     json.RawMessage `json:"tools,omitempty"`
	Messages  []chatMessage   `json:"messages"`
}

type chatMessage struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []chatCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// bare does a task with the ten calls alone.
func (l *lab) bare(ctx context.Context, task string) (string, error) {
	conversation := opening(lead, task)
	plan, err := l.chat(ctx, conversation, bareTools)
	if err != nil {
		return "", err
	}
	results := make([]chatMessage, len(plan.ToolCalls))
	var group errgroup.Group
	for i, call := range plan.ToolCalls {
		group.Go(func() error {
			var args struct{ Agent, Message string }
			if err := json.Unmarshal([]byte(call.Function.Arguments), &args); err != nil {
				return err
			}
			answer, err := l.chat(ctx, opening(args.Agent, args.Message), nil)
			results[i] = chatMessage{Role: "tool", ToolCallID: call.ID, Content: answer.Content}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	reply, err := l.chat(ctx, append(append(conversation, plan), results...), bareTools)
	return reply.Content, err
}

func opening(agent, message string) []chatMessage {
	return []chatMessage{{Role: "system", Content: systemPrompt(agent)}, {Role: "user", Content: message}}
}

// chat makes one call, and joins the pieces of its reply.
func (l *lab) chat(ctx context.Context, messages []chatMessage, tools json.RawMessage) (reply chatMessage, err error) {
	body, err := json.Marshal(chatRequest{Model: "instant", Stream: true, MaxTokens: 8192, Tools: tools, Messages: messages})
	if err != nil {
		return reply, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.model.url+"/instant/chat/completions", bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	resp, err := l.http.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the model answered %s", resp.Status)
	}
	reply.Role = "assistant"
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok || string(data) == "[DONE]" {
			continue
		}
		var chunk struct{ Choices []struct{ Delta chatMessage } }
		if err := json.Unmarshal(data, &chunk); err != nil {
			return reply, err
		}
		for _, choice := range chunk.Choices {
			reply.add(choice.Delta)
		}
	}
	return reply, lines.Err()
}

func (m *chatMessage) add(delta chatMessage) {
	m.Content += delta.Content
	for _, call := range delta.ToolCalls {
		if call.ID != "" {
			m.ToolCalls = append(m.ToolCalls, call)
		} else {
			m.ToolCalls[len(m.ToolCalls)-1].Function.Arguments += call.Function.Arguments
		}
	}
}
