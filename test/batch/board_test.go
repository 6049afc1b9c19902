package batch_test

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	"github.com/cadre/cadre/internal/rules/team"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

var (
	cardNote     = regexp.MustCompile(`checked (n\d+)`)
	documentName = regexp.MustCompile(`(item|n\d+\.txt)"`)
)

// checking is crew that reads its item from the card's file.
func checking(ctx context.Context, req scripted.Request) scripted.Reply {
	return Crew(func(id string) []scripted.Reply {
		return []scripted.Reply{Do(Move(id, api.CardDone, "checked "+nameOf(req))), Say("Finished.")}
	})(ctx, req)
}

func isDigest(req scripted.Request) bool {
	return strings.HasPrefix(req.Messages[0].Text, "Board digest.")
}

// carding puts its item on a card, and then does as next says until it has a note. It answers with all the notes that it was shown.
func carding(key string, next func(scripted.Request) scripted.Reply) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		var notes []string
		for _, message := range req.Messages {
			for _, note := range cardNote.FindAllStringSubmatch(message.Text, -1) {
				notes = append(notes, note[1])
			}
		}
		switch {
		case len(notes) > 0 || isDigest(req):
			return Do(scripted.Call("submit_output", Args{"echo": strings.Join(slices.Compact(notes), " ")}))
		case Step(req) == 0:
			file := documentName.FindStringSubmatch(req.Messages[0].Text)[1]
			return Do(scripted.Call("board_write", Args{"op": "create", "title": "Check it", "key": key, "assignee": "checker", "files": []string{file}}))
		}
		return next(req)
	}
}

var (
	waitOnBoard = Do(scripted.Call("wait_for_agents", Args{"wake_on_board": true}))
	guess       = Do(scripted.Call("submit_output", Args{"echo": "a guess"}))
)

func waiting(scripted.Request) scripted.Reply { return waitOnBoard }

func withBoard(t *testing.T, lead scripted.Script) *World {
	w := New(t, Cast{"solo": lead, "checker": checking}.Script, Options{})
	w.Agent("solo", Leading(w.Agent("checker")), WithBoard)
	return w
}

func echoes(t *testing.T, rows []api.BatchRow) (all []string) {
	t.Helper()
	for _, row := range rows {
		var answer struct{ Echo string }
		Equal(t, "the answer of "+string(row.Input)+" "+row.Error, json.Unmarshal(row.Output, &answer), nil)
		all = append(all, answer.Echo)
	}
	return all
}

func TestEachItemHearsOfItsOwnCardsAndNoOthers(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(scripted.Request) scripted.Reply{
		"it waits": waiting,
		"it answers too soon": func(req scripted.Request) scripted.Reply {
			if Step(req) == 1 {
				return guess
			}
			return waitOnBoard
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, names := withBoard(t, carding("", next)), numbered(6)
			items := named(names[:3]...)
			for _, name := range names[3:] {
				items = append(items, api.BatchItem{FileID: upload(w, name+".txt", "A lease.").ID})
			}

			run, rows := rest(w, start(w, draft(w, api.BatchCreate{}, items), plenty))

			Equal(t, "the answers", echoes(t, rows), names)
			Equal(t, "the run", run.StopReason, api.StopEndTurn)
			Equal(t, "a digest was paid for", slices.ContainsFunc(w.Requests("solo"), isDigest), false)
			Contains(t, w.Requests("solo")[0].System, "wake_on_board")
		})
	}
}

func TestAnItemsNewsIsKeptWhileItWaitsForAPerson(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"checker": checking, "solo": carding("", func(req scripted.Request) scripted.Reply {
		if Step(req) == 1 {
			return Do(scripted.Call("ask_operator", Args{"prompt": "Go on?"}))
		}
		return waitOnBoard
	})}.Script, Options{})
	w.Agent("solo", Leading(w.Agent("checker")), WithBoard, WithTools(`{"configs":{"ask_operator":{"permission":"allow"}}}`))
	b := start(w, draft(w, api.BatchCreate{}, named("n1")), plenty)
	run, _ := rest(w, b)
	Equal(t, "the run", run.StopReason, api.StopAwaitingAnswer)

	asked := run.PendingActions[0]
	Must(w.Client.AnswerQuestion(w.Ctx, asked.SessionID, api.Answers{ToolCallID: asked.ToolCallID, Answers: []byte(`"Yes."`)}))(t)

	_, rows := rest(w, b)
	Equal(t, "the answers", echoes(t, rows), []string{"n1"})
}

func TestTheCardsOfAnItemThatWillNotWaitGoToADigest(t *testing.T) {
	t.Parallel()
	w := withBoard(t, carding("", func(scripted.Request) scripted.Reply { return guess }))

	run, rows := rest(w, start(w, draft(w, api.BatchCreate{}, named("n1", "n2")), plenty))

	Equal(t, "the answers", echoes(t, rows), []string{"a guess", "a guess"})
	Equal(t, "the run", run.StopReason, api.StopEndTurn)
	var told string
	for _, req := range w.Requests("solo") {
		if isDigest(req) {
			told += req.Messages[0].Text
		}
	}
	Contains(t, told, "checked n1", "checked n2")
}

func TestTheTrialsOfAnEvalShareNoCardAndCountTheirCrewsCost(t *testing.T) {
	t.Parallel()
	w := withBoard(t, carding("check", func(req scripted.Request) scripted.Reply {
		if Step(req) == 1 {
			return Do(scripted.Call("board_read", Args{}))
		}
		return waitOnBoard
	}))
	cases := named("n1", "n2")
	cases[0].Expected, cases[1].Expected = []byte(`{"echo":"n1"}`), []byte(`{"echo":"n2"}`)
	b := draft(w, api.BatchCreate{Concurrency: 1}, cases)
	eval := Must(w.Client.CreateEval(w.Ctx, api.EvalCreate{Repeat: 2, Variants: []api.EvalVariantCreate{{Name: "board", BatchID: b.ID}}}))(t)

	run, rows := rest(w, start(w, b, plenty))

	Equal(t, "the answers", echoes(t, rows), []string{"n1", "n2", "n1", "n2"})
	Equal(t, "the calls of four crew", len(w.Requests("checker")), 8)
	Equal(t, "the cost of a pass", *Must(w.Client.Eval(w.Ctx, eval.ID))(t).Variants[0].CostPerPassMicroUSD, run.ConsumedMicroUSD/4)
}

func TestTheCrewOfFinishedItemsDoesNotUseUpTheRunsSessions(t *testing.T) {
	t.Parallel()
	w, names := withBoard(t, carding("", waiting)), numbered(team.MaxRunSessions+1)

	_, rows := rest(w, start(w, draft(w, api.BatchCreate{}, named(names...)), 100*plenty))

	Equal(t, "the answers", echoes(t, rows), names)
}
