//go:build realmodel

package realmodel_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/model/scripted"
	"github.com/cadre/cadre/internal/team"
)

// fanOut scripts the coordinator: it sends each document to a reader, waits,
// and counts what comes back.
func fanOut(documents []string) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		if req.Last().Role == model.ToolRole {
			return scripted.Reply{Text: tally(req.Last().Text)}
		}
		var calls []model.ToolCall
		for _, name := range documents {
			calls = append(calls, scripted.Call("send_to_agent", map[string]any{
				"agent": "licence-reader", "message": "Report this licence's terms.", "files": []string{name},
			}))
		}
		return scripted.Reply{Calls: append(calls, scripted.Call("wait_for_agents", nil))}
	}
}

func tally(waitResult string) string {
	var delivery team.Delivery
	if err := json.Unmarshal([]byte(waitResult), &delivery); err != nil {
		return "(scripted) The results could not be read: " + err.Error()
	}
	typed := 0
	for _, result := range delivery.Results {
		if result.Status == team.Completed && result.StructuredOutput != nil {
			typed++
		}
	}
	return fmt.Sprintf("(scripted) %d of %d threads gave me a typed result.", typed, len(delivery.Results))
}
