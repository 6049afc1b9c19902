package behaviour

import (
	"context"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestTheOutputLimitIsLoweredToWhatFits(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{}.Script, Options{})
	w.Agent("solo", OnModel("flat"))
	run := func(budget int64) api.Session {
		return w.Rest(w.Start(api.SessionCreate{AgentID: "solo", BudgetMicroUSD: &budget}))
	}

	stopped(t, run(1023), api.StopBudgetPaused, "budget_exceeded")
	Equal(t, "calls below the floor", len(w.Model.Requests()), 0)
	for _, budget := range []int64{1024, 1500} {
		stopped(t, run(budget), api.StopEndTurn, "")
		Equal(t, "limit", last(w.Model.Requests()).MaxOutputTokens, budget)
	}
}

func TestAReplyCutShortByTheBudgetPausesAndIsMadeAgain(t *testing.T) {
	onEveryProtocol(t, func(t *testing.T, options Options) {
		w := New(t, func(_ context.Context, req scripted.Request) scripted.Reply {
			if req.MaxOutputTokens < 2000 {
				return scripted.Reply{Text: "Half", Truncated: true, Usage: &api.TokenUsage{Input: 1, Output: 100}}
			}
			return Say("Whole.")
		}, options)
		w.Agent("solo", OnModel("flat"))

		s := w.Rest(w.Start(api.SessionCreate{AgentID: "solo", BudgetMicroUSD: new(int64(1500))}))

		stopped(t, s, api.StopBudgetPaused, "budget_exceeded")
		Equal(t, "paid for and dropped", []any{s.ConsumedMicroUSD, s.Result, len(w.Model.Requests())}, []any{int64(100), "", 1})
		raise(w, s.ID, 5000)
		Equal(t, "result", w.Rest(s.ID).Result, "Whole.")
	})
}

func TestTheProvidersCounterIsAskedBeforeARefusal(t *testing.T) {
	onEveryProtocol(t, func(t *testing.T, options Options) {
		w := New(t, Cast{}.Script, options)
		w.Agent("solo")
		// 40,000 bytes are 10,000 tokens: the count fits this cap, and the bound does not.
		s := w.Rest(w.Start(api.SessionCreate{AgentID: "solo", Message: strings.Repeat("word", 10_000), BudgetMicroUSD: new(int64(25_000))}))
		if options.API == model.OpenAIChat {
			stopped(t, s, api.StopBudgetPaused, "budget_exceeded")
		} else {
			stopped(t, s, api.StopEndTurn, "")
		}
	})
}

func TestAMeasuredPrefixIsQuotedAtItsReportedSize(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(scripted.Call("list_agents", nil)), Say("Done.")), Options{})
	w.Agent("solo")

	w.Rest(w.Start(api.SessionCreate{AgentID: "solo", Message: strings.Repeat("word", 10_000)}))

	// At $1.25 a million for input, beside 6,000 for the output limit.
	entries := w.Ledger()
	if first, second := entries[0].HoldMicroUSD, entries[1].HoldMicroUSD; first < 56_000 || second < 18_500 || second > 20_000 {
		t.Errorf("holds of %d and %d; want a token a byte, then the reported 10,000 and a little", first, second)
	}
}

func TestACallIsSettledAtWhatTheProviderReports(t *testing.T) {
	onEveryProtocol(t, func(t *testing.T, options Options) {
		usage := api.TokenUsage{Input: 100, CacheRead: 200, Output: 10}
		w := New(t, Attempts(
			scripted.Reply{Status: 500},
			scripted.Reply{Text: "Cut", Cut: true},
			scripted.Reply{Text: "Measured.", Usage: &usage},
			scripted.Reply{Text: "Unmeasured.", OmitUsage: true},
			scripted.Reply{Text: "Past the limit.", Usage: &api.TokenUsage{Input: 1, Output: 50_000}},
		), options)
		w.Overbills = true
		w.Agent("solo")
		w.Run("solo")
		w.Run("solo")
		over := w.Run("solo")

		entries := w.Ledger()
		Equal(t, "rejected", []any{entries[0].AmountMicroUSD, entries[0].Estimated}, []any{int64(0), false})
		for _, entry := range []api.LedgerEntry{entries[1], entries[3]} {
			Equal(t, "estimated, and not free", []bool{entry.Estimated, entry.AmountMicroUSD > 0}, []bool{true, true})
		}
		Equal(t, "measured", []any{entries[2].TokenUsage, entries[2].AmountMicroUSD, entries[2].Estimated}, []any{usage, int64(100 + 20 + 30), false})
		Equal(t, "above its hold", []any{entries[4].AmountMicroUSD, entries[4].OverHold}, []any{int64(150_001), true})
		Equal(t, "flagged", w.Events(over.ID, api.EventModelRequestEnd)[0]["over_hold"], true)
	})
}

func TestAWindowSetsTheTierAndThePrice(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(scripted.Reply{Text: "Done.", Usage: &api.TokenUsage{Input: 100, Output: 100}}), Options{})
	w.Agent("solo")

	s := w.Rest(w.Start(api.SessionCreate{AgentID: "solo", Window: api.WindowLoose}))

	Equal(t, "tier and cost", []any{w.Model.Requests()[0].ServiceTier, s.ConsumedMicroUSD}, []any{"flex", int64(200)})
	_, err := w.Client.CreateSession(w.Ctx, api.SessionCreate{AgentID: "solo", Message: "Go.", Window: api.WindowPriority})
	Refused(t, err, api.CodeWindowUnavailable, "priority")
}

func TestTheLedgerHasNoEntryForAFreeToolCall(t *testing.T) {
	t.Parallel()
	for price, want := range map[int64][]api.Component{
		0: {api.ComponentModel, api.ComponentModel},
		7: {api.ComponentModel, api.ComponentTool, api.ComponentModel},
	} {
		w := New(t, Steps(Do(scripted.Call("list_agents", Args{})), Say("Done.")), Options{Config: func(c *config.Config) { c.Prices.ToolCall = price }})
		w.Agent("solo")
		s := w.Run("solo")

		var got []api.Component
		for _, entry := range Must(w.Client.Ledger(client.LedgerFilter{RunID: s.RunID}).Page(w.Ctx, 10, ""))(t).Data {
			got = append(got, entry.Component)
		}
		Equal(t, "the entries", got, want)
	}
}

func TestSpendIsBrokenDownFourWays(t *testing.T) {
	t.Parallel()
	w := New(t, costly(Cast{"lead": Steps(fanOut("member", 2), Say("Merged."))}.Script), Options{Config: func(c *config.Config) {
		c.Prices.ToolCall, c.Prices.StoragePerGiB = 7, 1<<20
	}})
	w.Agent("lead", OnModel("flat"), Leading(w.Agent("member")))
	file := Must(w.Client.UploadFile(w.Ctx, "a.txt", []byte(strings.Repeat("a", 5000))))(t)
	lead := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Files: []string{file.ID}}))
	threads := w.Threads(lead.ID)
	by := func(what string) api.Spend { return Must(w.Client.Spend(w.Ctx, "lead", what))(t) }

	const memberCall, tools, storage = 10 + 3*2000, 3 * 7, 5
	const own = 2*flatCall + tools + storage
	Equal(t, "total", by("").SpentMicroUSD, own+2*memberCall)
	Equal(t, "by component", by("component").ByComponent, map[string]int64{"model": 2*flatCall + 2*memberCall, "tool": tools, "storage": storage, "computer": 0})
	Equal(t, "by member", by("member").ByMember, map[string]int64{"lead": own, "member": 2 * memberCall})
	Equal(t, "by model", by("model").ByModel, map[string]int64{"flat": 2 * flatCall, "main": 2 * memberCall})
	Equal(t, "by session", by("session").BySession, map[string]int64{lead.ID: own, threads[0].ID: memberCall, threads[1].ID: memberCall})
}

func TestAPricedToolCallThatDoesNotFitWaitsForARaise(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"giver": Steps(Do(handOff("heir"), handOff("heir")), Say("Done."))}.Script,
		Options{Config: func(c *config.Config) { c.Prices.ToolCall = 100 }})
	w.Agent("giver", OnModel("free"), capped(1000, 150))
	w.Agent("heir")

	s := w.Run("giver")

	stopped(t, s, api.StopBudgetPaused, "budget_exceeded")
	Equal(t, "spend and sessions", []int{int(s.ConsumedMicroUSD), len(w.Sessions("heir"))}, []int{100, 1})
	raise(w, s.ID, 200)
	stopped(t, w.Rest(s.ID), api.StopEndTurn, "")
	Equal(t, "sessions", len(w.Sessions("heir")), 2)
}
