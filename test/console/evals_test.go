package console

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestAnEvalDrawsCostAgainstQuality(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(_ context.Context, req scripted.Request) scripted.Reply {
		careful := Speaker(req) == "team"
		reply := Do(scripted.Call("submit_output", Args{"renews": careful || !strings.Contains(req.Messages[0].Text, "hard")}))
		reply.Usage = &api.TokenUsage{Output: map[bool]int64{true: 1500, false: 500}[careful]}
		return reply
	}, Options{})
	var items []api.BatchItem
	for i, kind := range []string{"easy", "hard", "easy", "hard"} {
		items = append(items, api.BatchItem{Input: fmt.Appendf(nil, `{"contract": "%s %d"}`, kind, i), Expected: json.RawMessage(`{"renews": true}`)})
	}
	var create api.EvalCreate
	for _, name := range []string{"team", "solo"} {
		draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{
			AgentID: w.Agent(name, OnModel("flat")).ID, Message: "Does it renew?", OutputSchema: json.RawMessage(`{"type": "object", "properties": {"renews": {"type": "boolean"}}}`),
		}))(t)
		Must(w.Client.AddBatchItems(w.Ctx, draft.ID, items))(t)
		create.Variants = append(create.Variants, api.EvalVariantCreate{Name: name, BatchID: draft.ID})
	}
	for _, variant := range Must(w.Client.CreateEval(w.Ctx, create))(t).Variants {
		Must(w.Client.StartBatch(w.Ctx, variant.BatchID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))}))(t)
	}
	w.Settle()
	p := asAdmin(w, "evals")

	p.see("tr", "No clear winner")
	p.click(".row-link", "team against solo")
	p.see(".variants li:last-child", "50% 15% to 85%", "2 of 4", "$0.0010", "Within noise: 0 won, 2 lost")
	Equal(t, "each point's cost and rate, in percent of the plot", evaluate[[][2]int](p,
		`[...document.querySelectorAll(".point")].map((e) => [e.style.left, e.lastChild.style.bottom].map((share) => Math.round(parseFloat(share))))`), [][2]int{{87, 100}, {29, 50}})
	p.click(".case summary", "Case 2")
	p.see(".case[open]", "hard 1", "solo 0/1")
	p.inspect("eval")
}

func TestAnEvalOfOneVariantShowsItsFailedCases(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(context.Context, scripted.Request) scripted.Reply {
		return Do(scripted.Call("submit_output", Args{"renews": false}))
	}, Options{})
	draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{
		AgentID: w.Agent("solo").ID, Message: "Does it renew?", OutputSchema: json.RawMessage(`{"type": "object", "properties": {"renews": {"type": "boolean"}}}`),
	}))(t)
	Must(w.Client.AddBatchItems(w.Ctx, draft.ID, []api.BatchItem{{Input: json.RawMessage(`{"contract": "lease"}`), Expected: json.RawMessage(`{"renews": true}`)}}))(t)
	eval := Must(w.Client.CreateEval(w.Ctx, api.EvalCreate{Variants: []api.EvalVariantCreate{{Name: "solo", BatchID: draft.ID}}}))(t)
	Must(w.Client.StartBatch(w.Ctx, draft.ID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))}))(t)
	w.Settle()
	p := asAdmin(w, "evals/"+eval.ID)

	p.see("h2", "1 case failed")
	p.click(".case summary", "Case 1")
	p.see(".case[open]", "lease", "is false, not true")
}
