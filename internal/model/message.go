package model

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// Message is one entry of a conversation. Its JSON form is stored, so a field
// may be added but never renamed.
//
// Each call of an assistant message is answered by exactly one tool message
// before any other role speaks, though not always in the order of the calls.
// Several user messages may follow each other, or follow tool messages.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`

	Calls  []ToolCall `json:"calls,omitempty"`  // assistant
	Native *Native    `json:"native,omitempty"` // assistant

	CallID  string `json:"call_id,omitempty"`  // tool
	IsError bool   `json:"is_error,omitempty"` // tool
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is whatever the provider sent. Before a reply joins a conversation,
	// its caller replaces each ID that is empty or already taken.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the text of the arguments: "{}" if the provider sent none, and
	// not valid JSON if the model wrote it so. Protocols replay anything but an
	// object as "{}".
	Args string `json:"args"`
}

// Native is what a protocol needs to replay an assistant message faithfully:
// reasoning blocks, signatures and other opaque fields. It refers to calls by
// position, and is replayed only to the protocol and model that made it.
type Native struct {
	API   API             `json:"api"`
	Model string          `json:"model"`
	Data  json.RawMessage `json:"data"`
}

// Tool is a tool as a model sees it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Transcript words messages as text, without their reasoning.
func Transcript(messages []Message) string {
	var entries []string
	for _, message := range messages {
		if message.Role == ToolRole {
			entries = append(entries, fmt.Sprintf("[result of %s]\n%s", message.CallID, message.Text))
		} else if message.Text != "" {
			entries = append(entries, fmt.Sprintf("[%s]\n%s", message.Role, message.Text))
		}
		for _, call := range message.Calls {
			entries = append(entries, fmt.Sprintf("[call %s to %s]\n%s", call.ID, call.Name, call.Args))
		}
	}
	return strings.Join(entries, "\n\n")
}
