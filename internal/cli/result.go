package cli

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/money"
)

// sessionResult is a session whose JSON has `result` even when that is empty.
type sessionResult struct {
	api.Session
	Result string `json:"result"`
}

func withResult(session api.Session) sessionResult {
	return sessionResult{Session: session, Result: session.Result}
}

// describeAnswer prints what the session last said, typed or not.
func (s sessionResult) describeAnswer(screen *display.Screen) {
	if typed := s.StructuredOutput; len(typed) > 0 && string(typed) != "null" {
		screen.Raw("\n")
		screen.JSON(typed)
	} else if text := strings.TrimSpace(s.Result); text != "" {
		screen.Raw("\n")
		screen.Prose(display.Plain, text)
	}
}

// runResult is a run's first session, with the run beside its fields.
type runResult struct {
	sessionResult
	Run api.Run `json:"run"`
}

func (r runResult) describe(screen *display.Screen) {
	r.describeAnswer(screen)
	screen.Raw("\n")
	screen.Table(costTable(r.Run))
}

// cost is what some sessions have used.
type cost struct {
	agent, model                  string
	calls, input, output, charged int64
}

func (c *cost) add(s api.RunSession) {
	c.calls += s.ModelCalls
	c.input += display.InputTokens(s.TokenUsage)
	c.output += s.TokenUsage.Output
	c.charged += s.ConsumedMicroUSD
}

func (c *cost) row() []string {
	return []string{c.agent, c.model, display.Number(c.calls), display.Number(c.input), display.Number(c.output), display.Cost(c.charged)}
}

// costTable sums a run's sessions by agent and model.
func costTable(run api.Run) display.Table {
	var rows []cost
	total := cost{agent: "total"}
	for _, s := range run.Sessions {
		i := slices.IndexFunc(rows, func(c cost) bool { return c.agent == s.AgentName && c.model == s.Model })
		if i < 0 {
			i, rows = len(rows), append(rows, cost{agent: s.AgentName, model: s.Model})
		}
		rows[i].add(s)
		total.add(s)
	}
	total.charged = run.ConsumedMicroUSD
	if run.BudgetMicroUSD != nil {
		total.model = "capped at " + money.Format(*run.BudgetMicroUSD)
	}
	table := display.Table{Columns: []display.Column{
		{Title: "AGENT", Shrinks: true}, {Title: "MODEL", Shrinks: true}, {Title: "CALLS", Right: true},
		{Title: "TOKENS IN", Right: true}, {Title: "OUT", Right: true}, {Title: "COST", Right: true},
	}}
	for _, c := range rows {
		table.Add(display.Plain, c.row()...)
	}
	table.Add(display.Bold, total.row()...)
	return table
}
