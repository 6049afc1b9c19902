package store

import "github.com/cadre/cadre/internal/rules/card"

const (
	boardColumns = "id, agent_id, created_at, state"
	selectBoards = "SELECT " + boardColumns + " FROM boards"
)

func boardFields(b *card.Board) []any {
	return []any{&b.ID, &b.AgentID, asTime{&b.CreatedAt}, asJSON{&b.BoardState}}
}

// Board returns one board.
func (r *Reader) Board(id string) (card.Board, error) {
	r.conn.watch(id)
	return one(r.conn, boardFields, selectBoards+" WHERE id = ?", id)
}

// LockBoard is Board, and keeps other transactions off the board and its cards.
func (tx *Tx) LockBoard(id string) (card.Board, error) {
	if err := tx.Lock(id); err != nil {
		return card.Board{}, err
	}
	return tx.Board(id)
}

// BoardOf returns the board that an agent owns.
func (r *Reader) BoardOf(agentID string) (card.Board, error) {
	return recallOne(r.conn, boardFields, selectBoards+" WHERE agent_id = ?", agentID)
}

// BoardsSeating returns the boards of the coordinators whose roster names a member.
func (r *Reader) BoardsSeating(memberID string) ([]card.Board, error) {
	return recallAll(r.conn, boardFields, selectBoards+" JOIN seats ON coordinator_id = agent_id WHERE member_id = ?", memberID)
}

// BoardsOfRun returns the boards that hold a run's cards, in the order of their first.
func (r *Reader) BoardsOfRun(runID string) ([]card.Board, error) {
	return all(r.conn, boardFields, selectBoards+` JOIN (SELECT board_id, MIN(id) AS first_card FROM cards WHERE run_id = ? GROUP BY board_id) used
		ON used.board_id = id ORDER BY first_card`, runID)
}

// InsertBoard adds a board.
func (tx *Tx) InsertBoard(b *card.Board) error {
	return tx.conn.exec(insert("boards", boardColumns), boardFields(b)...)
}

// UpdateBoard saves a board's state.
func (tx *Tx) UpdateBoard(b *card.Board) error {
	return tx.conn.exec("UPDATE boards SET state = ? WHERE id = ?", asJSON{&b.BoardState}, b.ID)
}

// waitsOnBoard selects the cards that other sessions of their board may be
// holding up: those in line for their assignee, or for a digest.
const waitsOnBoard = "(unreported OR status = 'todo' AND assignee_id <> '')"

// LinkBoardRuns has this process follow every run that is at work on a board,
// and tells the runs that wait on them to look again.
func (tx *Tx) LinkBoardRuns(boardID string) error {
	working, err := all(tx.conn, scalar[string],
		"SELECT DISTINCT run_id FROM sessions WHERE board_id = ? AND board_id <> '' AND stop_reason = ''", boardID)
	if err != nil {
		return err
	}
	if tx.effects.Woken = append(tx.effects.Woken, working...); len(working) > 0 {
		return nil // the runs that wait stay busy, and there may be very many
	}
	waiting, err := all(tx.conn, scalar[string], `SELECT run_id FROM cards WHERE board_id = ? AND unreported
		UNION SELECT run_id FROM cards WHERE board_id = ? AND status = 'todo'`, boardID, boardID)
	tx.effects.Runs = append(tx.effects.Runs, waiting...)
	return err
}
