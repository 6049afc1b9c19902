package console

import (
	"testing"

	"github.com/cadre/cadre/api"
	. "github.com/cadre/cadre/internal/apptest"
	"github.com/cadre/cadre/internal/model/scripted"
)

var (
	asksFirst   = WithTools(`{"default_config": {"permission": "deny"}, "configs": {"list_agents": {"permission": "ask"}}}`)
	inquisitive = WithTools(`["ask_operator"]`)
)

func search(query string) scripted.Reply {
	return Do(scripted.Call("list_agents", Args{"query": query}))
}

func lastTold(w *World, agent string) string {
	w.Settle()
	requests := w.Requests(agent)
	return requests[len(requests)-1].Last().Text
}

func TestApprovalsAreAnsweredInPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Steps(search("first"), search("second"), search("third"), search("fourth"), Say("Searched.")), Options{})
	w.Agent("seeker", asksFirst)
	p := asAdmin(w, "inbox")
	p.see(".empty", "Nothing needs you")
	id := w.Start(api.SessionCreate{AgentID: "seeker"})

	p.see(".waiting", "seeker wants to run list_agents", "first")
	p.see(".sidebar .count", "1")
	p.click("button", "Allow once")
	p.see(".waiting", "second")
	p.fill("[name=reason]", "Not that one.")
	p.enter()
	p.see(".waiting", "third")
	Contains(t, lastTold(w, "seeker"), "Not that one.")

	p.click(".waiting a", "Begin.")
	p.click(".needs button", "Allow for the run")
	p.see(".message", "Searched.")
	Equal(t, "the outcomes", p.texts(".outcome"), []string{"allowed", "denied", "allowed", ""})
	Equal(t, "calls that were held", len(w.Events(id, api.EventToolConfirm)), 3)
	p.gone(".sidebar .count", "")
}

func TestQuestionsAreAnsweredInPlace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Steps(
		Do(scripted.Call("ask_operator", Args{"prompt": "Which **vendor**?"})),
		Do(scripted.Call("ask_operator", Args{"prompt": "On what terms?", "fields": []Args{{"name": "reset"}, {"name": "term", "options": []string{"1y", "2y"}}}})),
		Say("Ordered."),
	), Options{})
	w.Agent("buyer", inquisitive)
	w.Run("buyer")
	p := asAdmin(w, "inbox")

	p.see(".waiting strong", "vendor")
	p.fill("[name=answer]", "Acme")
	p.click("button", "Answer")
	p.fill("[name=field0]", "never")
	Equal(t, "the first answer", lastTold(w, "buyer"), `{"answers":"Acme"}`)
	p.fill("[name=field1]", "2y")
	p.click("button", "Answer")

	p.see(".empty", "Nothing needs you")
	Equal(t, "the second answer", lastTold(w, "buyer"), `{"answers":{"reset":"never","term":"2y"}}`)
}

func TestEveryCapIsRaisedInPlace(t *testing.T) {
	t.Parallel()
	tiny := new(int64(100))
	for name, c := range map[string]struct {
		budget  func(*api.Budget)
		request api.SessionCreate
		balance *int64
		amount  string
	}{
		"the run's cap":               {request: api.SessionCreate{RunBudgetMicroUSD: tiny}, amount: "1"},
		"the session's cap":           {request: api.SessionCreate{BudgetMicroUSD: tiny}, amount: "1"},
		"the balance":                 {balance: tiny, amount: "1"},
		"the session's cap in tokens": {budget: func(b *api.Budget) { b.MaxTaskTokens = tiny }, amount: "900000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, Cast{}.Script, Options{})
			w.Agent("writer", OnModel("flat"), func(spec *api.AgentSpec) {
				if c.budget != nil {
					c.budget(&spec.Budget)
				}
			})
			if c.balance != nil {
				Must(w.Client.UpdateBalance(w.Ctx, api.BalanceUpdate{BalanceMicroUSD: c.balance}))(t)
			}
			c.request.AgentID = "writer"
			raise(w, w.Start(c.request), name, c.amount)
		})
	}
}

func TestAPeriodCapIsRaisedInPlaceOnceForAllItsSessions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Steps(scripted.Reply{Text: "writer is done.", Usage: &api.TokenUsage{Output: 2000}}), Options{FakeClock: true})
	w.Agent("writer", OnModel("flat"), func(spec *api.AgentSpec) {
		spec.Budget.CapMicroUSD, spec.Budget.MaxTaskMicroUSD = new(int64(2500)), new(int64(2500))
	})
	w.Run("writer")
	second, third := w.Run("writer"), w.Run("writer")

	raise(w, second.ID, "its cap for the period", "1")

	Equal(t, "the other session", w.Rest(third.ID).StopReason, api.StopEndTurn)
}

func raise(w *World, sessionID, limit, amount string) {
	w.T.Helper()
	Equal(w.T, "the stop", w.Rest(sessionID).StopReason, api.StopBudgetPaused)
	p := asAdmin(w, "inbox")
	p.see(".waiting")
	Equal(w.T, "the inbox", p.texts(".waiting h2"), []string{"writer has reached " + limit})
	p.fill("[name=amount]", "plenty")
	p.click("button", "Raise and resume")
	p.see("[role=alert]", "“plenty” is not")
	p.fill("[name=amount]", amount)
	p.click("button", "Raise and resume")
	p.see(".empty", "Nothing needs you")
	Equal(w.T, "the result", w.Rest(sessionID).Result, "writer is done.")
}
