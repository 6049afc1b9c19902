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
	"github.com/cadre/cadre/internal/rules/card"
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

// carding puts its item on a card, and then does as next says until it has a note, and when it is reminded.
// It answers with all the notes that it was shown.
func carding(key string, next func(scripted.Request) scripted.Reply) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		var notes []string
		for _, message := range req.Messages {
			for _, note := range cardNote.FindAllStringSubmatch(message.Text, -1) {
				notes = append(notes, note[1])
			}
		}
		switch {
		case len(notes) > 0 && !strings.HasPrefix(req.Last().Text, "Your answer is final") || IsDigest(req):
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

func waiting(scripted.Request) scripted.Reply  { return waitOnBoard }
func guessing(scripted.Request) scripted.Reply { return guess }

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
		"it reads the board": func(req scripted.Request) scripted.Reply {
			if Step(req) == 1 {
				return Do(scripted.Call("board_read", Args{}))
			}
			return waitOnBoard
		},
		"it answers too soon": func(req scripted.Request) scripted.Reply {
			if Step(req) == 1 {
				return guess
			}
			return waitOnBoard
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, names := withBoard(t, carding("the same key", next)), numbered(6)
			items := named(names[:3]...)
			for _, name := range names[3:] {
				items = append(items, api.BatchItem{FileID: upload(w, name+".txt", "A lease.").ID})
			}

			run, rows := rest(w, start(w, draft(w, api.BatchCreate{}, items), plenty))

			Equal(t, "the answers", echoes(t, rows), names)
			Equal(t, "the run", run.StopReason, api.StopEndTurn)
			Equal(t, "a digest was paid for", slices.ContainsFunc(w.Requests("solo"), IsDigest), false)
			Contains(t, w.Requests("solo")[0].System, "wake_on_board")
		})
	}
}

var mayAsk = WithTools(`{"configs":{"ask_operator":{"permission":"allow"}}}`)

// answerWhenAtRest answers a batch's first question once its cards are done, and any digest has had its time.
func answerWhenAtRest(w *World, b api.Batch) {
	w.T.Helper()
	run, _ := rest(w, b)
	Equal(w.T, "the run", run.StopReason, api.StopAwaitingAnswer)
	asked := run.PendingActions[0]
	Must(w.Client.AnswerQuestion(w.Ctx, asked.SessionID, api.Answers{ToolCallID: asked.ToolCallID, Answers: []byte(`"Yes."`)}))(w.T)
}

func TestAnItemsNewsIsKeptWhileItWaitsForAPerson(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"checker": checking, "solo": carding("", func(req scripted.Request) scripted.Reply {
		if Step(req) == 1 {
			return Do(scripted.Call("ask_operator", Args{"prompt": "Go on?"}))
		}
		return waitOnBoard
	})}.Script, Options{})
	w.Agent("solo", Leading(w.Agent("checker")), WithBoard, mayAsk)
	b := start(w, draft(w, api.BatchCreate{}, named("n1")), plenty)

	answerWhenAtRest(w, b)

	_, rows := rest(w, b)
	Equal(t, "the answers", echoes(t, rows), []string{"n1"})
}

func TestTheCardsOfAnItemThatWillNotWaitGoToADigest(t *testing.T) {
	t.Parallel()
	w := withBoard(t, carding("", guessing))

	run, rows := rest(w, start(w, draft(w, api.BatchCreate{}, named("n1", "n2")), plenty))

	Equal(t, "the answers", echoes(t, rows), []string{"a guess", "a guess"})
	Equal(t, "the run", run.StopReason, api.StopEndTurn)
	var told []string
	for _, req := range w.Requests("solo") {
		if IsDigest(req) {
			told = append(told, req.Messages[0].Text)
		}
	}
	Contains(t, strings.Join(told, ""), "checked n1", "checked n2")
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

// One at a time, so that each item's card has a digest of its own.
func TestALongBatchMeetsNeitherTheLimitOnSessionsNorThatOnDigests(t *testing.T) {
	t.Parallel()
	w, names := withBoard(t, carding("", guessing)), numbered(team.MaxRunSessions+1)

	run, _ := rest(w, start(w, draft(w, api.BatchCreate{Concurrency: 1}, named(names...)), 100*plenty))

	Equal(t, "the run, and the calls of its crew", []any{run.StopReason, len(w.Requests("checker"))}, []any{api.StopEndTurn, 2 * len(names)})
}

func TestAnItemSharesAWorkspaceWithItsCrewAndNoOtherItem(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"solo": carding("", waiting), "checker": checking}.Script, Options{})
	w.Agent("solo", Leading(w.Agent("checker", WithTools("null"))), WithBoard, WithTools("null"))

	_, rows := rest(w, start(w, draft(w, api.BatchCreate{Concurrency: 1}, named("n1", "n2")), plenty))

	Equal(t, "the answers", echoes(t, rows), []string{"n1", "n2"})
	leads, crew := w.Sessions("solo"), w.Sessions("checker")
	Equal(t, "the crew's machines", []string{*crew[0].ComputerID, *crew[1].ComputerID}, []string{*leads[0].ComputerID, *leads[1].ComputerID})
	Equal(t, "the items share one", *leads[0].ComputerID == *leads[1].ComputerID, false)
}

func TestAnItemDoesNotWaitForACardThatNobodyHas(t *testing.T) {
	t.Parallel()
	w := withBoard(t, Steps(Do(scripted.Call("board_write", Args{"op": "create", "title": "For a person"})), waitOnBoard, guess))

	run, rows := rest(w, start(w, draft(w, api.BatchCreate{Concurrency: 1}, named("n1", "n2")), plenty))

	Equal(t, "the batch", []any{run.StopReason, echoes(t, rows)}, []any{api.StopEndTurn, []string{"a guess", "a guess"}})
}

func TestAnItemHearsOfACardThatItsThreadHasMade(t *testing.T) {
	t.Parallel()
	lead := carding("", waiting)
	w := New(t, Cast{
		"checker": checking,
		"solo": func(ctx context.Context, req scripted.Request) scripted.Reply {
			if Step(req) == 0 && !IsDigest(req) {
				return Do(Send("helper", "Have it checked."), Wait())
			}
			return lead(ctx, req)
		},
		"helper": func(_ context.Context, req scripted.Request) scripted.Reply {
			if Step(req) == 0 {
				return Do(scripted.Call("board_write", Args{"op": "create", "title": "Check it", "body": `{"name":"n1"}`, "assignee": "checker"}), scripted.Call("ask_operator", Args{"prompt": "Go on?"}))
			}
			return Say("Filed.")
		},
	}.Script, Options{})
	w.Agent("solo", Leading(w.Agent("checker"), w.Agent("helper", mayAsk)), WithBoard)
	b := start(w, draft(w, api.BatchCreate{}, named("n1")), plenty)

	answerWhenAtRest(w, b)

	_, rows := rest(w, b)
	Equal(t, "the answers", echoes(t, rows), []string{"n1"})
}

func TestAnItemThatCannotWaitIsNotToldTo(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"solo": carding("", guessing), "checker": checking, "lead": Steps(guess)}.Script, Options{})
	w.Agent("lead", Leading(w.Agent("checker"), w.Agent("solo")), WithBoard)

	rest(w, start(w, draft(w, api.BatchCreate{}, named("n1")), plenty))

	Equal(t, "its calls, and its crew's", []int{len(w.Requests("solo")), len(w.Requests("checker"))}, []int{2, 2})
}

func TestARowThatIsTooLongForACardIsRefusedAsThat(t *testing.T) {
	t.Parallel()
	w := withBoard(t, carding("", guessing))

	rest(w, start(w, draft(w, api.BatchCreate{}, named(strings.Repeat("n", card.MaxTextChars))), plenty))

	Contains(t, w.Requests("solo")[1].Last().Text, "With the item, the body has over 20000 characters")
}

// No write to that board would wake it.
func TestAnItemDoesNotWaitForACardOnAnotherBoard(t *testing.T) {
	t.Parallel()
	ask := scripted.Call("ask_operator", Args{"prompt": "Go on?"})
	handOff := scripted.Call("send_to_agent", Args{"agent": "other", "message": "Have it checked.", "wait": false})
	w := New(t, Cast{
		"solo":  Steps(Do(handOff), Do(ask), waitOnBoard, guess),
		"other": Steps(Do(scripted.Call("board_write", Args{"op": "create", "title": "Check it", "assignee": "asker"})), Say("Filed.")),
		"asker": Steps(Do(ask)),
	}.Script, Options{})
	w.Agent("other", Leading(w.Agent("asker", mayAsk)), WithBoard)
	w.Agent("solo", Leading(w.Agent("checker")), WithBoard, mayAsk, func(spec *api.AgentSpec) { spec.Handoffs.Mode = api.HandoffAny })
	b := start(w, draft(w, api.BatchCreate{}, named("n1")), plenty)

	answerWhenAtRest(w, b)

	_, rows := rest(w, b)
	Equal(t, "the calls of the card's crew", len(w.Requests("asker")), 1)
	Equal(t, "the answers", echoes(t, rows), []string{"a guess"})
}
