package board

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

// Limits on what board_read shows.
const (
	DefaultReadLimit = 50
	MaxReadLimit     = 100
	maxNoteChars     = 160
	// maxComments is how many of a card's latest comments a model is shown.
	maxComments = 20
)

// Read is an agent's look at its board: the arguments of board_read.
type Read struct {
	Status api.CardStatus `json:"status"`
	Owner  string         `json:"owner"`
	CardID string         `json:"card_id"`
	Limit  int            `json:"limit"`
}

type overview struct {
	BoardID string    `json:"board_id"`
	You     string    `json:"you"`
	Cards   []summary `json:"cards"`
	HasMore bool      `json:"has_more"`
}

// summary is a card without its body.
type summary struct {
	ID        string         `json:"id"`
	Title     string         `json:"title"`
	Status    api.CardStatus `json:"status"`
	Assignee  *string        `json:"assignee"`
	BlockedBy []string       `json:"blocked_by,omitempty"`
	Note      string         `json:"note,omitempty"`
	Untrusted bool           `json:"untrusted,omitempty"`
	// LastComment is given in a wait's answer.
	LastComment string `json:"last_comment,omitempty"`
}

func summarise(c card.Card) summary {
	return summary{ID: c.ID, Title: c.Title, Status: c.Status, Assignee: orNull(c.Assignee.Name), BlockedBy: c.BlockedBy, Note: c.Note, Untrusted: c.Untrusted}
}

type detail struct {
	Card     api.Card      `json:"card"`
	Comments []api.Comment `json:"comments"`
	// EarlierComments is set when some were left out.
	EarlierComments bool `json:"earlier_comments,omitempty"`
}

// Look answers a seated session's Read, or refuses it. A run that is shown an untrusted card becomes untrusted.
func Look(tx *store.Tx, s *store.Session, req Read) (any, error) {
	r := tx.Reader
	b, err := r.Board(s.BoardID)
	if err != nil {
		return nil, err
	}
	owner, err := r.AgentIn(s.RunID, b.AgentID)
	if err != nil {
		return nil, err
	}
	by, err := actorOf(r, owner, s)
	if err != nil {
		return nil, err
	}
	if req.CardID != "" {
		c, err := findCard(r, b.ID, req.CardID)
		if err != nil {
			return nil, err
		}
		view, viewErr := Describe(r, c)
		comments, earlier, err := latestComments(r, c.ID, maxComments)
		return detail{Card: view, Comments: comments, EarlierComments: earlier}, cmp.Or(viewErr, err, sessions.MarkUntrusted(tx, s.RunID, c.Untrusted))
	}
	assignee, memberErr := member(r, owner, req.Owner)
	inEval, err := r.InEval(s.RunID)
	if err := cmp.Or(memberErr, err); err != nil {
		return nil, err
	}
	match := store.CardFilter{BoardID: b.ID, AssigneeID: assignee.ID, Item: by.Item}
	if inEval { // the results of other variants are on the same board
		match.RunID = s.RunID
	}
	view := overview{BoardID: b.ID, You: by.Member.Name, Cards: []summary{}}
	limit := min(cmp.Or(req.Limit, DefaultReadLimit), MaxReadLimit)
	// Where not all fit, work under way comes first and the latest done last.
	for _, status := range []api.CardStatus{api.CardDoing, api.CardTodo, api.CardBlocked, api.CardDone, api.CardCancelled} {
		if req.Status != "" && req.Status != status {
			continue
		}
		room := limit - len(view.Cards)
		match.Status, match.NewestFirst = status, card.IsClosed(status)
		cards, err := r.Cards(match, store.Cursor{Limit: room + 1})
		if err != nil {
			return nil, err
		}
		view.HasMore = view.HasMore || len(cards) > room
		for _, c := range cards[:min(len(cards), room)] {
			c.Note = text.Line(c.Note, maxNoteChars)
			view.Cards = append(view.Cards, summarise(c))
		}
	}
	slices.SortFunc(view.Cards, func(a, b summary) int { return cmp.Compare(a.ID, b.ID) })
	return view, sessions.MarkUntrusted(tx, s.RunID, slices.ContainsFunc(view.Cards, func(c summary) bool { return c.Untrusted }))
}

// latestComments returns a card's last comments, oldest first, and whether it has more.
func latestComments(r *store.Reader, cardID string, limit int) ([]api.Comment, bool, error) {
	comments, err := r.Comments(cardID, store.Cursor{Limit: limit + 1}, false)
	latest := append([]api.Comment{}, comments[:min(len(comments), limit)]...)
	slices.Reverse(latest)
	return latest, len(comments) > limit, err
}

func lastComment(r *store.Reader, cardID string) (string, error) {
	comments, _, err := latestComments(r, cardID, 1)
	if len(comments) == 0 {
		return "", err
	}
	return comments[0].Body, err
}
