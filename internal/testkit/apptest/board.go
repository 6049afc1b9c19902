package apptest

import (
	"context"
	"regexp"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
)

// WithBoard gives a coordinator a board.
func WithBoard(spec *api.AgentSpec) { spec.Multiagent.Board = true }

var cardID = regexp.MustCompile(`crd_\w{26}`)

// CardIn returns the first id of a card in a text, or "".
func CardIn(text string) string { return cardID.FindString(text) }

// IsDigest reports whether a request is that of a board's digest.
func IsDigest(req scripted.Request) bool {
	return strings.HasPrefix(req.Messages[0].Text, "Board digest.")
}

// Move is a call that moves a card.
func Move(cardID string, to api.CardStatus, note string) model.ToolCall {
	return scripted.Call("board_write", Args{"op": "update", "card_id": cardID, "status": to, "body": note})
}

// Crew scripts a crew session from the id of the card in its brief.
func Crew(replies func(cardID string) []scripted.Reply) scripted.Script {
	return func(ctx context.Context, req scripted.Request) scripted.Reply {
		return Steps(replies(CardIn(req.Messages[0].Text))...)(ctx, req)
	}
}

// Finishing is crew that claims its card, and closes it with "NAME's note on ID".
func Finishing(ctx context.Context, req scripted.Request) scripted.Reply {
	return Crew(func(id string) []scripted.Reply {
		return []scripted.Reply{Do(Move(id, api.CardDoing, "")), Do(Move(id, api.CardDone, Speaker(req)+"'s note on "+id)), Say("Finished.")}
	})(ctx, req)
}
