package store

import (
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store/internal/packed"
)

// The queries of this file look across runs and boards, for people. No session waits on one.

// LiveBoards returns the boards whose owner is not deleted, oldest first.
func (r *Reader) LiveBoards() ([]card.Board, error) {
	return all(r.conn, boardFields, selectBoards+" WHERE agent_id IN (SELECT id FROM agents WHERE deleted_at IS NULL) ORDER BY id")
}

// StuckCards returns a board's blocked cards that wait for no other card and no merge, oldest first.
func (r *Reader) StuckCards(boardID string, limit int) ([]card.Card, error) {
	return all(r.conn, cardFields, selectCards+` WHERE board_id = ? AND status = 'blocked' AND state NOT LIKE '%"awaits_merge":true%' AND NOT EXISTS (
		SELECT 1 FROM blockers b JOIN cards blocker ON blocker.id = b.blocker_id WHERE b.card_id = cards.id AND blocker.status NOT IN ('done', 'cancelled'))
		ORDER BY id LIMIT ?`, boardID, limit)
}

// SessionsShortOfBudget returns sessions that a raised cap would resume, in no order.
func (r *Reader) SessionsShortOfBudget(limit int) ([]Session, error) {
	return all(r.conn, sessionFields, selectSessions+" WHERE stop_reason = 'budget_paused' AND ended_at IS NULL LIMIT ?", limit)
}

// ResultsFrom returns the results that a child has given its owner, oldest first.
func (r *Reader) ResultsFrom(ownerID, childID string) ([]team.Result, error) {
	ordinals, err := all(r.conn, scalar[int],
		"SELECT ordinal FROM assignments WHERE owner_id = ? AND child_id = ? AND state <> 'open' AND result IS NOT NULL ORDER BY ordinal", ownerID, childID)
	if len(ordinals) == 0 {
		return nil, err
	}
	return r.conn.results(ownerID, ordinals, "")
}

// DailyCharge sums the ledger's rows that agree in all but their amount.
type DailyCharge struct {
	Day           int64  // since the epoch, in UTC
	Payer, Member string // agents' ids; a grader is no agent, and has none
	Model         string // empty for what is no model call
	Amount        int64
}

// chargedSince lets the planner use the ledger's index, which starts with the payer.
const chargedSince = "l.payer_id IN (SELECT id FROM agents) AND l.created_at >= ?"

// DailyCharges sums what has been paid since a time.
func (r *Reader) DailyCharges(since time.Time) ([]DailyCharge, error) {
	return all(r.conn, func(c *DailyCharge) []any { return []any{&c.Day, &c.Payer, &c.Member, &c.Model, &c.Amount} },
		`SELECT l.created_at / 86400000000, l.payer_id, CASE WHEN l.grading THEN '' ELSE l.agent_id END,
			CASE WHEN l.component = 'model' THEN l.item ELSE '' END, SUM(l.amount)
		FROM ledger l
		WHERE `+chargedSince+" GROUP BY 1, 2, 3, 4", asTime{&since})
}

// ThreadContext is what a thread held at its last model call, and what its owner saw of that.
type ThreadContext struct {
	Payer    string
	LastCall api.TokenUsage
	// SharedChars is the length of its first brief and of its results.
	SharedChars int64
}

// ThreadContexts describes each thread that has called a model since a time.
func (r *Reader) ThreadContexts(since time.Time) ([]ThreadContext, error) {
	var contexts []ThreadContext
	var last string
	// A thread has a row for each of its assignments.
	err := each(r.conn, func(row scanner) error {
		var c ThreadContext
		var id string
		var brief, result []byte
		err := row.Scan(&id, &c.Payer, asJSON{&c.LastCall}, &brief, &result)
		if id != last {
			c.SharedChars = int64(packed.Size(brief))
			contexts, last = append(contexts, c), id
		}
		contexts[len(contexts)-1].SharedChars += int64(packed.Size(result))
		return err
	}, `SELECT s.id, latest.payer_id, latest.tokens, brief.body, a.result
		FROM ledger latest JOIN sessions s ON s.id = latest.session_id
			LEFT JOIN messages brief ON brief.session_id = s.id AND brief.ordinal = 0
			LEFT JOIN assignments a ON a.owner_id = s.parent_id AND a.child_id = s.id
		WHERE s.parent_id <> '' AND NOT latest.grading AND latest.id IN (
			SELECT MAX(l.id) FROM ledger l WHERE `+chargedSince+" AND l.component = 'model' AND l.state = 'settled' GROUP BY l.session_id) ORDER BY s.id", asTime{&since})
	return contexts, err
}
