package tool

import (
	"bytes"
	"encoding/json"

	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/model"
)

func outputDefinition(schema json.RawMessage) model.Tool {
	return model.Tool{
		Name:        agent.ToolSubmitOutput,
		Description: "Give your final answer by calling this once. It ends your turn.",
		Parameters:  schema,
	}
}

func submitOutput(in invocation) (any, error) {
	var output bytes.Buffer
	if err := json.Compact(&output, []byte(in.Args)); err != nil {
		return nil, err
	}
	in.session.StructuredOutput, in.session.Turn.Done = output.Bytes(), true
	return map[string]bool{"accepted": true}, nil
}
