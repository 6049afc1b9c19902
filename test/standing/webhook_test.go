package standing

import (
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestARunIsReportedOnceEachTimeThatItFinishes(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{"lead": Steps(Do(Send("reader", "One."), Send("reader", "Two."), Wait()), Say("Merged."), Say("Again."))}.Script, r.Server)
	w.Agent("lead", Leading(w.Agent("reader")))
	earlier := w.Run("reader")
	w.wait(1e9)
	hook := w.hook(r)
	s := w.Run("lead")
	Equal(t, "event", r.expect(t, hook, api.WebhookRunFinished)[0], api.WebhookData{
		AgentName: "lead", RunID: s.RunID, SessionID: s.ID, StopReason: api.StopEndTurn, Verdict: &api.Verdict{Status: api.VerdictNotChecked}, Result: "Merged.", ConsumedMicroUSD: &s.TeamConsumedMicroUSD,
		RunURL: publicURL + "/console/runs/" + s.RunID, InboxURL: publicURL + "/console/inbox",
	})

	touch := func() {
		for _, runID := range []string{earlier.RunID, s.RunID} {
			Must(w.Client.ResumeRun(w.Ctx, runID))(t)
		}
		w.Settle()
	}
	touch()
	r.expect(t, hook)
	w.goTo("2026-04-01 00:00")
	w.Run("reader") // whose delivery clears away the old ones
	r.expect(t, hook, api.WebhookRunFinished)
	touch()
	r.expect(t, hook)

	Must(w.Client.SendMessage(w.Ctx, s.ID, api.MessageCreate{Message: "More."}))(t)
	w.Settle()
	Equal(t, "result", r.expect(t, hook, api.WebhookRunFinished)[0].Result, "Again.")
}

func TestAChargeThatIsCorrectedLaterDoesNotFinishARunAgain(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Steps(scripted.Reply{Text: "Done.", OmitUsage: true}), r.Server)
	hook := w.hook(r)
	s := w.Run(w.Agent("reader").ID)
	r.expect(t, hook, api.WebhookRunFinished)
	estimate := All(t, w.Client.Ledger(client.LedgerFilter{RunID: s.RunID}).All(w.Ctx))[0]

	Must(w.Client.CorrectCharge(w.Ctx, estimate.ID, api.LedgerCorrection{AmountMicroUSD: new(int64(1))}))(t)
	Must(w.Client.ResumeRun(w.Ctx, s.RunID))(t)
	w.Settle()

	r.expect(t, hook)
}

func TestARunThatFailsOrIsCancelledIsReported(t *testing.T) {
	t.Parallel()
	r, door := newReceiver(t), NewDoor()
	w := newOffice(t, Cast{"broken": Steps(scripted.Reply{Status: 400, Error: "bad request"}), "slow": door.Before(Steps(done))}.Script, r.Server)
	hook := w.hook(r)
	w.Run(w.Agent("broken").ID)
	Equal(t, "stop", r.expect(t, hook, api.WebhookRunFinished)[0].StopReason, api.StopError)

	id := w.Start(api.SessionCreate{AgentID: w.Agent("slow").ID})
	w.Arrive(door, 1)
	Must(w.Client.CancelRun(w.Ctx, id))(t)
	w.Settle()
	Equal(t, "stop", r.expect(t, hook, api.WebhookRunFinished)[0].StopReason, api.StopInterrupted)
}

func TestAThreadsQuestionNeedsAPerson(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{
		"lead":   Steps(Do(Send("reader", "Read."), Wait()), done),
		"reader": Steps(Do(scripted.Call("ask_operator", Args{"prompt": "Which one?"})), done),
	}.Script, r.Server)
	hook := w.hook(r)
	s := w.Run(w.Agent("lead", Leading(w.Agent("reader", WithTools(`["ask_operator"]`)))).ID)
	Equal(t, "action", *r.expect(t, hook, api.WebhookPersonNeeded)[0].Action, w.pending(s.ID))
}

func TestManyThreadsAtOneCapAreOneEvent(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	var sends []model.ToolCall
	for _, brief := range []string{"One.", "Two.", "Three.", "Four."} {
		sends = append(sends, Send("reader", brief))
	}
	w := newOffice(t, Cast{"lead": Steps(Do(append(sends, Wait())...), done)}.Script, r.Server)
	hook := w.hook(r)
	w.Agent("lead", OnModel("free"), Leading(w.Agent("reader")))
	s := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", RunBudgetMicroUSD: new(int64(10))}))
	hit := r.expect(t, hook, api.WebhookBudgetHit)[0]
	Equal(t, "run and cap", []string{hit.RunID, hit.Cap}, []string{s.RunID, w.Threads(s.ID)[3].StopParam})

	Must(w.Client.UpdateRunBudget(w.Ctx, s.RunID, api.BudgetUpdate{CapMicroUSD: new(int64(1_000_000))}))(t)
	w.Settle()
	r.expect(t, hook, api.WebhookRunFinished)
}

func TestACardThatOnlyWaitsForAnotherIsNoNews(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{"quitter": Steps(Say("No."), Say("Still no."))}.Script, r.Server)
	hook := w.hook(r, api.WebhookCardDone, api.WebhookCardBlocked)
	w.Agent("lead", Leading(w.Agent("quitter")), WithBoard)
	board := Must(w.Client.CreateBoard(w.Ctx, api.BoardCreate{AgentID: "lead"}))(t).ID
	first := Must(w.Client.CreateCard(w.Ctx, board, api.CardCreate{Title: "First"}))(t)
	second := Must(w.Client.CreateCard(w.Ctx, board, api.CardCreate{Title: "Second", Assignee: "quitter", BlockedBy: []string{first.ID}}))(t)
	w.Settle()
	r.expect(t, hook)

	Must(w.Client.UpdateCard(w.Ctx, board, first.ID, api.CardUpdate{Status: new(api.CardDone), Note: new("By hand.")}))(t)
	w.Settle()
	events := r.expect(t, hook, api.WebhookCardDone, api.WebhookCardBlocked)
	Equal(t, "done", *events[0].Card, api.WebhookCard{ID: first.ID, BoardID: board, Title: "First", Note: "By hand."})
	Equal(t, "blocked", events[1].Card.ID, second.ID)
	Contains(t, events[1].Message, "without finishing this card", "Still no.")
}
