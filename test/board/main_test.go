// Package board tests boards from the outside, through the HTTP API.
package board

import (
	"context"
	"testing"

	"go.uber.org/goleak"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// team is a World in which lead owns a board, with ann and bob on its roster.
type team struct{ *World }

func newTeam(t *testing.T, cast Cast, options Options) team {
	t.Helper()
	w := New(t, cast.Script, options)
	w.Agent("lead", Leading(w.Agent("ann"), w.Agent("bob")), WithBoard)
	return team{w}
}

func (w team) add(req api.CardCreate) api.Card {
	w.T.Helper()
	if req.Title == "" {
		req.Title = "Work"
	}
	return Must(w.Client.CreateCard(w.Ctx, "lead", req))(w.T)
}

func (w team) edit(cardID string, update api.CardUpdate) api.Card {
	w.T.Helper()
	return Must(w.Client.UpdateCard(w.Ctx, "lead", cardID, update))(w.T)
}

func (w team) card(cardID string) api.Card {
	w.T.Helper()
	return Must(w.Client.Card(w.Ctx, cardID))(w.T)
}

func (w team) cards() []api.Card {
	w.T.Helper()
	return All(w.T, w.Client.Cards("lead", client.CardFilter{}).All(w.Ctx))
}

func (w team) board() api.Board {
	w.T.Helper()
	return Must(w.Client.Board(w.Ctx, "lead"))(w.T)
}

// parked checks that a card has come to rest in blocked, with a last comment by
// the system that holds each part.
func (w team) parked(cardID string, parts ...string) {
	w.T.Helper()
	w.Settle()
	Equal(w.T, "status", w.card(cardID).Status, api.CardBlocked)
	comments := All(w.T, w.Client.Comments("lead", cardID).All(w.Ctx))
	Equal(w.T, "author", comments[len(comments)-1].Author, "system")
	Contains(w.T, comments[len(comments)-1].Body, parts...)
}

// digests returns the text of each digest that the owner has been sent.
func (w team) digests() (texts []string) {
	for _, req := range w.Requests("lead") {
		if IsDigest(req) && Step(req) == 0 {
			texts = append(texts, req.Messages[0].Text)
		}
	}
	return texts
}

// owner scripts the lead's own sessions and its digests apart.
func owner(own, digest scripted.Script) scripted.Script {
	return func(ctx context.Context, req scripted.Request) scripted.Reply {
		if IsDigest(req) {
			return digest(ctx, req)
		}
		return own(ctx, req)
	}
}

var noted = Steps(Say("Noted."))

// scriptedByMessage makes the calls that are listed, as JSON, in a session's message.
func scriptedByMessage(t *testing.T) scripted.Script {
	return func(ctx context.Context, req scripted.Request) scripted.Reply {
		return Steps(Do(Decode[[]model.ToolCall](t, req.Messages[0].Text)...), Say("Done."))(ctx, req)
	}
}

func write(args Args) model.ToolCall { return scripted.Call("board_write", args) }

func assign(cardID string, to any) model.ToolCall {
	return write(Args{"op": "assign", "card_id": cardID, "assignee": to})
}
