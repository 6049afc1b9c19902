package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

const (
	// tightCap pays for about two calls of a fan-out.
	tightCap  = 14_000
	pollEvery = 50 * time.Millisecond
)

// kinds are the jobs. Each returns once its run is over.
var kinds = []func(*workload, job) error{
	func(w *workload, j job) error { return w.fanOut(j, nil) },
	func(w *workload, j job) error { return w.fanOut(j, new(int64(tightCap))) },
	(*workload).abandoned,
	(*workload).chain,
	(*workload).personsCard,
	(*workload).supervised,
	func(w *workload, j job) error { return w.approval(j, api.DecisionAllow) },
	func(w *workload, j job) error { return w.approval(j, api.DecisionDeny) },
}

func (w *workload) open(j job, req api.SessionCreate) (api.Session, error) {
	req.Message = "Begin " + string(j) + "."
	s, err := w.client.CreateSession(w.ctx, req)
	if err == nil {
		w.acked("the session of "+string(j), "sessions WHERE id = $1", s.ID)
		w.acked("the run of "+string(j), "runs WHERE request = $1", req.Message)
	}
	return s, err
}

// fanOut has a document, threads, a handoff and a message that comes in their midst.
func (w *workload) fanOut(j job, runCap *int64) error {
	file, err := w.client.UploadFile(w.ctx, string(j)+".txt", []byte("A document."))
	if err != nil {
		return err
	}
	w.acked("the document of "+string(j), "files f JOIN file_chunks c ON c.file_id = f.id WHERE f.name = $1", file.Name)
	s, err := w.open(j, api.SessionCreate{AgentID: "lead", Files: []string{file.ID}, RunBudgetMicroUSD: runCap})
	if err != nil {
		return err
	}
	defer w.watch(s.ID)()
	if _, err := w.client.SendMessage(w.ctx, s.ID, api.MessageCreate{Message: j.token("message"), Queue: true}); err != nil {
		return err
	}
	w.expect("lead", j.token("message"))
	w.expect("archivist", j.token("handoff"))
	for i := range parts {
		w.expect("reader", j.token("brief", i))
		w.expect("lead", j.token("result", i))
	}
	return w.see(s.RunID, api.DecisionAllow)
}

// abandoned is a fan-out that is cancelled at its cap, so the cap stays as it was.
func (w *workload) abandoned(j job) error {
	s, err := w.open(j, api.SessionCreate{AgentID: "lead", RunBudgetMicroUSD: new(int64(tightCap))})
	if err == nil {
		_, err = w.quiet(s.RunID)
	}
	if err == nil {
		_, err = w.client.CancelRun(w.ctx, s.RunID)
	}
	if err == nil {
		w.acked("the cancel of "+string(j), "runs WHERE id = $1 AND status = 'cancelled'", s.RunID)
		_, err = w.quiet(s.RunID)
	}
	return err
}

func (w *workload) chain(j job) error {
	s, err := w.open(j, api.SessionCreate{AgentID: "planner"})
	if err != nil {
		return err
	}
	for i, member := range crew {
		w.expect(member, j.token("card", i))
		w.expect("planner", j.token("note", i))
	}
	return w.see(s.RunID, api.DecisionAllow)
}

// personsCard also tops up the balance, which shows any repeat.
func (w *workload) personsCard(j job) error {
	if _, err := w.client.UpdateBalance(w.ctx, api.BalanceUpdate{AddMicroUSD: new(int64(1))}); err != nil {
		return err
	}
	w.note(func(r *record) { r.topUps++ })
	card, err := w.client.CreateCard(w.ctx, "planner", api.CardCreate{Title: string(j), Body: j.token("card"), Assignee: "bob"})
	if err != nil {
		return err
	}
	w.acked("the card of "+string(j), "cards WHERE title = $1", card.Title)
	w.expect("bob", j.token("card"))
	w.expect("planner", j.token("note"))
	if _, err := w.client.CreateComment(w.ctx, "planner", card.ID, api.CommentCreate{Body: "A remark."}); err != nil {
		return err
	}
	w.acked("the comment of "+string(j), "comments WHERE card_id = $1", card.ID)
	// A card that waits for its assignee has no run, and so no stream to follow.
	for card.RunID == nil {
		time.Sleep(pollEvery)
		if card, err = w.client.Card(w.ctx, card.ID); err != nil {
			return err
		}
	}
	return w.see(*card.RunID, api.DecisionAllow)
}

func (w *workload) supervised(j job) error {
	s, err := w.open(j, api.SessionCreate{AgentID: "boss"})
	if err != nil {
		return err
	}
	w.expect("boss", j.token("question of builder"), j.token("result of builder"))
	w.expect("builder", j.token("task of builder"), j.token("question of scout"), j.token("answer for builder"), j.token("result of scout"))
	w.expect("scout", j.token("task of scout"), j.token("answer for scout"))
	return w.see(s.RunID, api.DecisionAllow)
}

func (w *workload) approval(j job, decision api.Decision) error {
	s, err := w.open(j, api.SessionCreate{AgentID: "operator"})
	if err != nil {
		return err
	}
	return w.see(s.RunID, decision)
}

// see takes a run to its end, as a person would: it raises the cap and decides on commands.
func (w *workload) see(runID string, decision api.Decision) error {
	for {
		run, err := w.quiet(runID)
		switch {
		case err != nil || run.StopReason == api.StopEndTurn || run.Status == api.RunCancelled:
			return err
		case run.StopReason == api.StopBudgetPaused && run.BudgetMicroUSD != nil:
			raised := *run.BudgetMicroUSD + tightCap
			if _, err = w.client.UpdateRunBudget(w.ctx, runID, api.BudgetUpdate{CapMicroUSD: &raised}); err == nil {
				w.acked("the raise of "+runID, "runs WHERE id = $1 AND budget >= $2", runID, raised)
			}
		case run.StopReason == api.StopAwaitingApproval:
			err = w.decide(run.PendingActions[0], decision)
		default:
			err = fmt.Errorf("%s stopped on %s: %s", runID, run.StopReason, run.Error)
		}
		if err != nil {
			return err
		}
	}
}

func (w *workload) decide(held api.PendingAction, decision api.Decision) error {
	if _, err := w.client.ConfirmToolCall(w.ctx, held.SessionID, api.ToolConfirmation{ToolCallID: held.ToolCallID, Decision: decision}); err != nil {
		return err
	}
	w.acked("the decision for "+held.SessionID, "events WHERE session_id = $1 AND type = $2", held.SessionID, api.EventToolConfirmResolved)
	w.note(func(r *record) { r.decisions[held.SessionID] = decision })
	if decision == api.DecisionAllow {
		w.pass(atApproval)
	}
	return nil
}

// quiet follows a run, from node to node, until nothing is at work in it.
func (w *workload) quiet(runID string) (api.Run, error) {
	for w.ctx.Err() == nil {
		for run, err := range w.client.StreamRun(w.ctx, runID) {
			if refusal, refused := errors.AsType[*api.Error](err); refused {
				return run, refusal
			}
			if run.BudgetMicroUSD != nil {
				w.note(func(r *record) { r.snapshots = append(r.snapshots, run) })
			}
			if run.Quiet {
				return run, nil
			}
		}
	}
	return api.Run{}, fmt.Errorf("%s never came to rest: %w", runID, context.Cause(w.ctx))
}

// watch follows a tree's events until it is told to stop. To be sent an event is an acknowledgement too.
func (w *workload) watch(rootID string) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		filter := client.EventFilter{Tree: true}
		for ctx.Err() == nil {
			for event, err := range w.client.StreamEvents(ctx, rootID, filter) {
				if err != nil || event.TreeSeq == 0 {
					continue // the end of a node, or a delta
				}
				filter.AfterSeq++ // so an event that is skipped or repeated is looked for in the wrong place
				w.acked(fmt.Sprint("event ", filter.AfterSeq, " of ", rootID), "events WHERE root_id = $1 AND tree_seq = $2 AND type = $3 AND created_at = $4",
					rootID, filter.AfterSeq, event.Type, event.CreatedAt.UnixMicro())
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}
