package store

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/card"
)

const (
	changingCardColumns = "title, status, assignee_id, run_id, item, holder_id, unreported, recipient_id, updated_at, state, note, body"
	cardColumns         = "id, board_id, create_key, created_at, " + changingCardColumns
	selectCards         = "SELECT " + cardColumns + ", COALESCE((SELECT name FROM agents a WHERE a.id = assignee_id), '') FROM cards"
)

var (
	insertCard = insert("cards", cardColumns)
	updateCard = update("cards", changingCardColumns)
)

func changingCardFields(c *card.Card) []any {
	return []any{
		&c.Title, &c.Status, &c.Assignee.ID, &c.RunID, &c.Item, &c.Holder, &c.Unreported, &c.Recipient, asTime{&c.UpdatedAt}, asJSON{&c.State}, &c.Note, &c.Body,
	}
}

func storedCardFields(c *card.Card) []any {
	return append([]any{&c.ID, &c.BoardID, &c.Key, asTime{&c.CreatedAt}}, changingCardFields(c)...)
}

func cardFields(c *card.Card) []any { return append(storedCardFields(c), &c.Assignee.Name) }

// Card returns one card.
func (r *Reader) Card(id string) (card.Card, error) {
	return one(r.conn, cardFields, selectCards+" WHERE id = ?", id)
}

// CardByKey returns the card that was created under a key.
func (r *Reader) CardByKey(boardID, key string) (card.Card, error) {
	return one(r.conn, cardFields, selectCards+" WHERE board_id = ? AND create_key = ? AND create_key <> ''", boardID, key)
}

// CardFilter narrows a list of a board's cards. An empty field matches all.
type CardFilter struct {
	BoardID, AssigneeID, RunID string
	Status                     api.CardStatus
	NewestFirst                bool
	// Item needs BoardID, and takes the place of RunID.
	Item string
}

// ofItem selects an item's cards on a board. It keeps the planner from the board's indexes, which have every item's.
const ofItem = "item = ? AND item <> '' AND board_id || '' = ?"

// Cards lists cards.
func (r *Reader) Cards(match CardFilter, cursor Cursor) ([]card.Card, error) {
	var f filter
	if match.Item != "" {
		f = filter{[]string{ofItem}, []any{match.Item, match.BoardID}}
	} else {
		f.where("board_id = ?", match.BoardID)
		f.where("run_id = ?", match.RunID)
	}
	f.where("status = ?", string(match.Status))
	f.where("assignee_id = ?", match.AssigneeID)
	clauses, args := f.page(cursor, !match.NewestFirst)
	return all(r.conn, cardFields, selectCards+clauses, args...)
}

// unordered runs a query on a partial index, which an ORDER BY would tempt the
// planner away from, and sorts its few cards here.
func (r *Reader) unordered(condition string, args ...any) ([]card.Card, error) {
	cards, err := all(r.conn, cardFields, selectCards+" WHERE "+condition, args...)
	slices.SortFunc(cards, func(a, b card.Card) int { return strings.Compare(a.ID, b.ID) })
	return cards, err
}

// HeldCards returns a board's cards that a session holds, oldest first.
func (r *Reader) HeldCards(boardID string) ([]card.Card, error) {
	return r.unordered("board_id = ? AND holder_id <> ''", boardID)
}

// UnreportedCards returns a board's news, oldest first.
func (r *Reader) UnreportedCards(boardID string) ([]card.Card, error) {
	return r.unordered("board_id = ? AND unreported", boardID)
}

// ToldCards returns the news that a session is being told, oldest first.
func (r *Reader) ToldCards(boardID string) ([]card.Card, error) {
	return r.unordered("board_id = ? AND unreported AND recipient_id <> ''", boardID)
}

// RunsAwaitingTick returns the runs that have news on a board which nobody is being
// told, and no tick to report it. "" stands for the cards that have no run.
func (r *Reader) RunsAwaitingTick(boardID string) ([]string, error) {
	return all(r.conn, scalar[string], `SELECT DISTINCT run_id FROM cards c WHERE board_id = ? AND unreported AND recipient_id = ''
		AND NOT EXISTS (SELECT 1 FROM wakes w WHERE w.subject_id = c.board_id AND w.kind = 'tick' AND w.run_id = COALESCE(NULLIF(c.run_id, ''), c.board_id))`, boardID)
}

// Dependents returns the cards that name one as a blocker, oldest first.
func (r *Reader) Dependents(cardID string) ([]card.Card, error) {
	return r.unordered("id IN (SELECT card_id FROM blockers WHERE blocker_id = ?)", cardID)
}

// ChangedCards returns the cards of an item, or of none, that anyone but one author has written to since
// a board's seq, oldest first. A wake is no write.
func (r *Reader) ChangedCards(boardID, item string, afterSeq int64, author string) ([]card.Card, error) {
	return r.unordered("item = ? AND id IN (SELECT card_id FROM card_changes WHERE board_id = ? AND seq > ? AND author <> ? AND op <> 'wake')",
		item, boardID, afterSeq, author)
}

// OpenCardsOf returns an agent's cards that are not closed, on every board.
func (r *Reader) OpenCardsOf(agentID string) ([]card.Card, error) {
	return r.unordered("board_id IN (SELECT id FROM boards) AND status IN ('todo', 'doing', 'blocked') AND assignee_id = ?", agentID)
}

// inLine selects the cards of the index cards_in_line. The two queries that use it
// each read one entry, so a board's cost does not grow with its open cards.
const inLine = "board_id = ? AND status = 'todo' AND holder_id = ''"

// NextAssigneeInLine returns the first agent, after one in the order of ids, that has a card in todo that nobody holds, or "".
func (r *Reader) NextAssigneeInLine(boardID, after string) (string, error) {
	return orZero(one(r.conn, scalar[string], "SELECT assignee_id FROM cards WHERE "+inLine+" AND assignee_id > ? ORDER BY assignee_id LIMIT 1", boardID, after))
}

// NextReadyCard returns the id of an agent's oldest card after one that waits for nothing but the agent, or "".
func (r *Reader) NextReadyCard(boardID, agentID, after string) (string, error) {
	return orZero(one(r.conn, scalar[string], "SELECT id FROM cards c WHERE "+inLine+` AND assignee_id = ? AND id > ? AND NOT EXISTS (
		SELECT 1 FROM blockers b JOIN cards blocker ON blocker.id = b.blocker_id WHERE b.card_id = c.id AND blocker.status NOT IN ('done', 'cancelled'))
		ORDER BY id LIMIT 1`, boardID, agentID, after))
}

// CountOpenCards counts a run's cards on a board that are todo or doing, less those of its items and those that one session holds.
func (r *Reader) CountOpenCards(boardID, runID, holderID string) (int, error) {
	return one(r.conn, scalar[int],
		"SELECT COUNT(*) FROM cards WHERE board_id = ? AND status IN ('todo', 'doing') AND run_id = ? AND item = '' AND holder_id <> ?", boardID, runID, holderID)
}

// CountOpenCardsOfItem does so for an item, and leaves out a card with no assignee too, for which its batch would wait without end.
func (r *Reader) CountOpenCardsOfItem(boardID, item, holderID string) (int, error) {
	return one(r.conn, scalar[int],
		"SELECT COUNT(*) FROM cards WHERE "+ofItem+" AND status IN ('todo', 'doing') AND assignee_id <> '' AND holder_id <> ?", item, boardID, holderID)
}

// CardInLine returns the first of a run's cards that waits for its assignee or for a digest.
func (r *Reader) CardInLine(runID string) (card.Card, error) {
	return one(r.conn, cardFields, selectCards+" WHERE run_id = ? AND holder_id = '' AND "+waitsOnBoard+" ORDER BY id LIMIT 1", runID)
}

// CardHeading is as much of a card as its dependents need.
type CardHeading struct {
	BoardID string
	Status  api.CardStatus
}

// CardHeading returns where a card is.
func (r *Reader) CardHeading(id string) (CardHeading, error) {
	return one(r.conn, func(h *CardHeading) []any { return []any{&h.BoardID, &h.Status} }, "SELECT board_id, status FROM cards WHERE id = ?", id)
}

// WaitsFor reports whether a card waits for another, directly or through others.
func (r *Reader) WaitsFor(cardID, blockerID string) (bool, error) {
	return one(r.conn, scalar[bool], `WITH RECURSIVE above (id) AS (
		SELECT blocker_id FROM blockers WHERE card_id = ? UNION SELECT blocker_id FROM blockers JOIN above ON card_id = above.id)
		SELECT EXISTS (SELECT 1 FROM above WHERE id = ?)`, cardID, blockerID)
}

// SaveCard stores a card as it has changed from before, whose ID is empty for a new one.
func (tx *Tx) SaveCard(before, c *card.Card) (err error) {
	tx.effects.Runs = append(tx.effects.Runs, before.RunID, c.RunID)
	if before.Status != c.Status {
		tx.effects.Moved = append(tx.effects.Moved, c.ID)
	}
	if before.ID == "" {
		err = tx.conn.exec(insertCard, storedCardFields(c)...)
	} else {
		err = tx.conn.exec(updateCard, append(changingCardFields(c), c.ID)...)
	}
	if err != nil || slices.Equal(before.BlockedBy, c.BlockedBy) {
		return err
	}
	if err := tx.conn.exec("DELETE FROM blockers WHERE card_id = ?", c.ID); err != nil {
		return err
	}
	for _, blocker := range c.BlockedBy {
		if err := tx.conn.exec("INSERT INTO blockers (card_id, blocker_id) VALUES (?, ?)", c.ID, blocker); err != nil {
			return err
		}
	}
	return nil
}
