package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/cadre/cadre/api"
)

// CreateBoard returns the board of a coordinator that has `board: true`, and
// makes it if need be.
func (c *Client) CreateBoard(ctx context.Context, create api.BoardCreate) (api.Board, error) {
	return write[api.Board](ctx, c, http.MethodPost, route("boards"), create)
}

// Board returns a board. Here and in the other methods on boards, board is its
// id, or its owner's id or name.
func (c *Client) Board(ctx context.Context, board string) (api.Board, error) {
	return get[api.Board](ctx, c, route("boards", board), nil)
}

// CreateCard adds a card. One that has an assignee starts it as soon as nothing
// blocks the card.
func (c *Client) CreateCard(ctx context.Context, board string, create api.CardCreate) (api.Card, error) {
	return write[api.Card](ctx, c, http.MethodPost, route("boards", board, "cards"), create)
}

// Card returns a card of any board.
func (c *Client) Card(ctx context.Context, id string) (api.Card, error) {
	return get[api.Card](ctx, c, route("cards", id), nil)
}

// CardFilter selects the cards that match every field that is set.
type CardFilter struct {
	Status   api.CardStatus
	Assignee string
	RunID    string
	// NewestFirst reverses the order, and selects nothing.
	NewestFirst bool
}

// Cards lists a board's cards, oldest first.
func (c *Client) Cards(board string, filter CardFilter) List[api.Card] {
	query := url.Values{}
	set(query, "status", filter.Status)
	set(query, "assignee", filter.Assignee)
	set(query, "run_id", filter.RunID)
	if filter.NewestFirst {
		query.Set("order", "desc")
	}
	return List[api.Card]{c, route("boards", board, "cards"), query}
}

// UpdateCard changes a card whoever holds it, and resets its count of wakes.
func (c *Client) UpdateCard(ctx context.Context, board, cardID string, update api.CardUpdate) (api.Card, error) {
	return write[api.Card](ctx, c, http.MethodPatch, route("boards", board, "cards", cardID), update)
}

// CreateComment adds a comment to a card. It wakes nobody.
func (c *Client) CreateComment(ctx context.Context, board, cardID string, create api.CommentCreate) (api.Comment, error) {
	return write[api.Comment](ctx, c, http.MethodPost, route("boards", board, "cards", cardID, "comments"), create)
}

// Comments lists a card's comments, oldest first.
func (c *Client) Comments(board, cardID string) List[api.Comment] {
	return List[api.Comment]{c, route("boards", board, "cards", cardID, "comments"), nil}
}

// CardHistory lists a card's changes, oldest first.
func (c *Client) CardHistory(board, cardID string) List[api.CardChange] {
	return List[api.CardChange]{c, route("boards", board, "cards", cardID, "history"), nil}
}
