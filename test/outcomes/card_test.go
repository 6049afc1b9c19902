package outcomes

import (
	"context"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func withBoard(spec *api.AgentSpec) { spec.Multiagent.Board = true }

// crew is Steps, in which a reply with nothing in it moves the card to done.
func crew(replies ...scripted.Reply) scripted.Script {
	return func(ctx context.Context, req scripted.Request) scripted.Reply {
		reply := Steps(replies...)(ctx, req)
		if reply.Text == "" && reply.Calls == nil && reply.Status == 0 {
			return Do(scripted.Call("board_write", Args{"op": "update", "card_id": CardIn(req.Messages[0].Text), "status": "done", "body": "Fixed."}))
		}
		return reply
	}
}

var finish scripted.Reply

func TestACardIsDoneOnlyOnceItsWorkHasPassed(t *testing.T) {
	door := NewDoor()
	w := newShop(t, Cast{"fixer": door.From(2, crew(finish, done, mend, done)), "shipper": crew(finish, done)})
	w.Agent("lead", Leading(w.Agent("fixer", equipped), w.Agent("shipper")), withBoard)
	board := Must(w.Client.CreateBoard(w.Ctx, api.BoardCreate{AgentID: "lead"}))(t)
	card := func(id string) api.Card { return Must(w.Client.Card(w.Ctx, id))(t) }
	fix := Must(w.Client.CreateCard(w.Ctx, board.ID, api.CardCreate{Title: "Fix", Assignee: "fixer", Outcome: api.Outcome{Check: "grep 4 sum"}}))(t)
	ship := Must(w.Client.CreateCard(w.Ctx, board.ID, api.CardCreate{Title: "Ship", Assignee: "shipper", BlockedBy: []string{fix.ID}}))(t)

	Contains(t, w.Arrive(door, 1).Last().Text, "did not pass")
	Equal(t, "after a false done", []api.CardStatus{card(fix.ID).Status, card(ship.ID).Status}, []api.CardStatus{api.CardDoing, api.CardBlocked})
	door.Open()
	w.Settle()
	Equal(t, "in the end", []any{card(fix.ID).Status, card(fix.ID).Verdict.Status, card(ship.ID).Status, card(ship.ID).Verdict.Status},
		[]any{api.CardDone, api.VerdictChecked, api.CardDone, api.VerdictNotChecked})
}

func TestACardsNextCrewIsHeldToTheTestsThatTheFirstWasGiven(t *testing.T) {
	create := scripted.Call("board_write", Args{"op": "create", "title": "Fix", "assignee": "fixer", "outcome": Args{"check": check, "protect": []string{"tests"}, "max_rounds": 1}})
	w := newShop(t, Cast{
		"fixer": crew(sh("echo true > tests/sum.sh"), finish, done),
		"lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
			if IsDigest(req) {
				return crew(finish, done)(ctx, req) // which it may not
			}
			return Steps(Do(create), Say("It is out."))(ctx, req)
		},
	})
	w.Agent("lead", equipped, Leading(w.Agent("fixer", equipped)), withBoard)
	run := Must(w.Client.Run(w.Ctx, w.Rest(w.start("lead", api.Outcome{})).RunID))(t)
	id := run.Sessions[1].CardID
	Must(w.Client.UpdateCard(w.Ctx, run.BoardID, id, api.CardUpdate{Status: new(api.CardTodo)}))(t)
	w.Settle()
	card := Must(w.Client.Card(w.Ctx, id))(t)
	Equal(t, "card", []any{card.Status, card.Verdict.Status, len(w.Sessions("fixer"))}, []any{api.CardBlocked, api.VerdictUnmet, 2})
}

func TestABoardsRunThatWasNeverJudgedIsUnmet(t *testing.T) {
	door := NewDoor()
	w := newShop(t, Cast{
		"fixer": door.Before(Steps(done)),
		"lead":  Steps(Do(scripted.Call("board_write", Args{"op": "create", "title": "Fix", "assignee": "fixer"})), done),
	})
	w.Agent("lead", Leading(w.Agent("fixer")), withBoard)
	id := w.start("lead", protected)
	w.AwaitOwn(id, api.EventSessionIdle, 1)
	w.Arrive(door, 1)
	run := Must(w.Client.Run(w.Ctx, w.Sessions("lead")[0].RunID))(t)
	Must(w.Client.UpdateCard(w.Ctx, run.BoardID, run.Sessions[1].CardID, api.CardUpdate{Assignee: new("")}))(t)
	door.Open()
	w.Settle()
	run = Must(w.Client.Run(w.Ctx, run.ID))(t)
	Contains(t, run.Error, "never judged")
	Equal(t, "stop", run.StopReason, api.StopOutcomeUnmet)
}

func TestABoardsRunIsJudgedOnceItsCardsAreIn(t *testing.T) {
	door := NewDoor()
	w := newShop(t, Cast{
		"fixer": door.Before(crew(mend, finish, done)),
		"lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
			if IsDigest(req) {
				return done
			}
			return Steps(Do(scripted.Call("board_write", Args{"op": "create", "title": "Fix", "assignee": "fixer"})), Say("It is out."))(ctx, req)
		},
	})
	w.Agent("lead", Leading(w.Agent("fixer", equipped)), withBoard)
	id := w.start("lead", protected)
	w.AwaitOwn(id, api.EventSessionIdle, 1)
	door.Open()
	run := Must(w.Client.Run(w.Ctx, w.Rest(id).RunID))(t)
	Equal(t, "rounds of the first session", len(results(w.World, id)), 0)
	Equal(t, "the run", run.Verdict.Status, api.VerdictChecked)
}
