package store

import (
	"database/sql/driver"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	fixedSessionColumns = `id, agent_id, agent_version, agent_name, parent_id, root_id, run_id, payer_id, role,
		title, model, service_window, handoff_from, handoff_key, handoff_depth, options, created_at`
	changingSessionColumns = "stop_reason, board_id, ended_at, status, epoch, budget, token_budget, consumed, last_seq, state, started_at"
	sessionColumns         = fixedSessionColumns + ", " + changingSessionColumns
	selectSessions         = "SELECT " + sessionColumns + " FROM sessions"
)

var sessionRows = memo.NewTable("sessions", fixedSessionColumns, changingSessionColumns, sessionFields, func(s *Session) bool { return !s.Ended() })

// Session is a row of the table sessions. Its type belongs to the rules.
type Session = session.Session

func sessionFields(s *Session) []any {
	return []any{
		&s.ID, &s.AgentID, &s.AgentVersion, &s.AgentName, &s.ParentID, &s.RootID, &s.RunID, &s.PayerID, &s.Role,
		&s.Title, &s.Model, &s.Window, &s.HandoffFrom, &s.HandoffKey, &s.HandoffDepth, asJSON{&s.Options}, asTime{&s.CreatedAt},
		&s.StopReason, &s.BoardID, asTime{&s.EndedAt},
		&s.Status, &s.Epoch, &s.Budget, &s.TokenBudget, &s.Consumed, &s.LastSeq, asDetails{asJSON{&s.Details}, &s.Details}, asTime{&s.StartedAt},
	}
}

// asDetails is asJSON for a session's details, whose usage is stored without its zeros.
type asDetails struct {
	asJSON
	details *session.Details
}

func (c asDetails) Value() (driver.Value, error) {
	return asJSON{&struct {
		*session.Details
		Usage storedUsage `json:"usage,omitzero"`
	}{c.details, storedUsage(c.details.Usage)}}.Value()
}

// Session returns one session.
func (r *Reader) Session(id string) (*Session, error) {
	s := new(Session)
	err := sessionRows.Load(r.conn.Conn, id, s)
	if err == nil {
		r.conn.meet(s)
	}
	return s, err
}

// PeekSession is Session without its copy of 2 KiB. What it returns is only to be read, and only in this transaction.
func (tx *Tx) PeekSession(id string) (*Session, error) {
	s, err := sessionRows.Peek(tx.conn.Conn, id)
	if err == nil {
		tx.conn.meet(s)
	}
	return s, err
}

func (c *conn) meet(s *Session) {
	c.texts.NoteRun(s.ID, s.RunID)
	c.habits.meet(s.ID, outlineOf(s))
}

// SessionFilter narrows a list of sessions. An empty field matches all.
type SessionFilter struct {
	AgentID, ParentID, RunID, HandoffFrom string
	Status                                api.SessionStatus
	StopReason                            api.StopReason
	OldestFirst                           bool
}

// Sessions lists sessions.
func (r *Reader) Sessions(match SessionFilter, cursor Cursor) ([]Session, error) {
	var f filter
	f.where("agent_id = ?", match.AgentID)
	f.where("run_id = ?", match.RunID)
	f.where("status = ?", string(match.Status))
	f.where("stop_reason = ?", string(match.StopReason))
	// The second condition of each lets the planner use the partial index.
	f.where("parent_id = ? AND parent_id <> ''", match.ParentID)
	f.where("handoff_from = ? AND handoff_from <> ''", match.HandoffFrom)
	clauses, args := f.page(cursor, match.OldestFirst)
	return all(r.conn, sessionFields, selectSessions+clauses, args...)
}

// RunSessions returns all the sessions of a run, oldest first.
func (r *Reader) RunSessions(runID string) ([]Session, error) {
	run, err := orZero(recallOne(r.conn, (*Run).fields, selectRun, runID)) // to make room at once, since a session is 2 KiB
	if err != nil {
		return nil, err
	}
	return stmt.Append(make([]Session, 0, run.Sessions), r.conn.Conn, sessionFields, selectSessions+" WHERE run_id = ? ORDER BY id", runID)
}

// SessionsThatMayAsk returns the oldest sessions, from an id on, that hold a call
// for a person or a client, but for those of a paused run.
func (r *Reader) SessionsThatMayAsk(firstID string, limit int) ([]Session, error) {
	const asks = ` AND (state LIKE '%"stage":"asking"%' OR state LIKE '%"stage":"question"%' OR state LIKE '%"stage":"client"%')`
	return all(r.conn, sessionFields, `WITH
		stopped AS (SELECT id FROM sessions WHERE stop_reason IN ('awaiting_approval', 'awaiting_answer') AND id >= ?`+asks+` ORDER BY id LIMIT ?),
		others AS MATERIALIZED (SELECT id FROM sessions WHERE stop_reason = ''`+asks+`
			UNION ALL SELECT id FROM sessions WHERE stop_reason = 'budget_paused'`+asks+`
			UNION ALL SELECT id FROM sessions WHERE ended_at IS NULL AND stop_reason = 'awaiting_tool_result'`+asks+`) `+
		selectSessions+" WHERE id IN (SELECT id FROM stopped UNION ALL SELECT id FROM others WHERE id >= ?) ORDER BY id LIMIT ?",
		firstID, limit, firstID, limit)
}

// OpenHandoff returns the id of the agent's unfinished session that was started
// under a handoff key, or "". No other transaction can start one meanwhile.
func (tx *Tx) OpenHandoff(agentID, key string) (string, error) {
	if err := tx.Lock(agentID + "/" + key); err != nil {
		return "", err
	}
	return orZero(one(tx.conn, scalar[string],
		"SELECT id FROM sessions WHERE agent_id = ? AND handoff_key = ? AND handoff_key <> '' AND ended_at IS NULL", agentID, key))
}

func (ref *Ref) fields() []any { return []any{&ref.SessionID, &ref.RunID} }

// SessionsAtWork returns the sessions that are queued or running, oldest first:
// those of one run, or all if runID is empty.
func (r *Reader) SessionsAtWork(runID string) ([]Ref, error) {
	const query = "SELECT id, run_id FROM sessions WHERE stop_reason = ''"
	if runID == "" {
		return all(r.conn, (*Ref).fields, "WITH found AS MATERIALIZED ("+query+") SELECT id, run_id FROM found ORDER BY id")
	}
	return all(r.conn, (*Ref).fields, query+" AND run_id = ? ORDER BY id", runID)
}

// TreesShortOfBudget returns the roots of the trees in which a session waits
// for budget: those that one agent pays for, or all if payerID is empty.
func (r *Reader) TreesShortOfBudget(payerID string) ([]Ref, error) {
	const query = "SELECT DISTINCT root_id, run_id FROM sessions WHERE stop_reason = 'budget_paused' AND ended_at IS NULL"
	if payerID == "" {
		return all(r.conn, (*Ref).fields, query)
	}
	return all(r.conn, (*Ref).fields, query+" AND payer_id = ?", payerID)
}

// OpenTrees returns the roots of a run's trees that hold an unfinished session.
func (r *Reader) OpenTrees(runID string) ([]Ref, error) {
	return all(r.conn, (*Ref).fields, "SELECT DISTINCT root_id, run_id FROM sessions WHERE run_id = ? AND ended_at IS NULL", runID)
}

// InsertSession adds a session and, if it is a root, its tree.
func (tx *Tx) InsertSession(s *Session) error {
	c := tx.conn
	if !s.IsThread() {
		if err := treeRows.Insert(c.Conn, s.ID, &TreeHead{RootID: s.ID}); err != nil {
			return err
		}
		openAssignments.Start(c.Conn, s.ID)
	}
	c.meet(s)
	c.openAccount(s.ID)
	inboxes.Start(c.Conn, s.ID)
	return sessionRows.Insert(c.Conn, s.ID, s)
}

// UpdateSession saves the fields of a session that can change. The others must be as they are
// stored, since later reads may be given a copy of s.
func (tx *Tx) UpdateSession(s *Session) { sessionRows.Update(tx.conn.Conn, s.ID, s) }

// SessionCount counts the sessions that are in one state.
type SessionCount struct {
	Status     api.SessionStatus
	StopReason api.StopReason
	Sessions   int64
}

// CountUnfinishedSessions reads only the sessions that have work left, however many have ended.
func (r *Reader) CountUnfinishedSessions() ([]SessionCount, error) {
	return all(r.conn, func(c *SessionCount) []any { return []any{&c.Status, &c.StopReason, &c.Sessions} },
		"SELECT status, stop_reason, COUNT(*) FROM sessions WHERE ended_at IS NULL GROUP BY status, stop_reason")
}
