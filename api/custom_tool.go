package api

import "encoding/json"

// CustomTool is a tool that a client carries out. A call to it waits, as a
// PendingAction of the kind PendingCustomTool, until its ToolResult is posted.
type CustomTool struct {
	Name        string          `json:"name" doc:"Up to 64 letters, digits, _ and -, starting with a letter or _."`
	Description string          `json:"description" doc:"Tells the model what the tool does, and when to call it."`
	InputSchema json.RawMessage `json:"input_schema" doc:"A JSON Schema of type object. Only a call that fits it reaches the client."`
}

// ToolResult is the outcome of a call to a CustomTool. Posting the same one
// again changes nothing, and a different one is refused with state_conflict.
type ToolResult struct {
	ToolCallID string          `json:"tool_call_id" doc:"No two calls to custom tools share one."`
	Output     json.RawMessage `json:"output,omitempty" doc:"Text, or any other JSON value, of up to 1 MiB. Default: null."`
	IsError    bool            `json:"is_error,omitempty" doc:"Tells the model that the call failed."`
}
