package store

import "github.com/cadre/cadre/api"

const commentColumns = "id, card_id, author, body, created_at"

func commentFields(c *api.Comment) []any {
	c.Object = "comment"
	return []any{&c.ID, &c.CardID, &c.Author, &c.Body, asTime{&c.CreatedAt}}
}

// InsertComment adds a comment.
func (tx *Tx) InsertComment(c *api.Comment) error {
	return tx.conn.exec(insert("comments", commentColumns), commentFields(c)...)
}

// Comments lists a card's comments.
func (r *Reader) Comments(cardID string, cursor Cursor, oldestFirst bool) ([]api.Comment, error) {
	var f filter
	f.where("card_id = ?", cardID)
	clauses, args := f.page(cursor, oldestFirst)
	return all(r.conn, commentFields, "SELECT "+commentColumns+" FROM comments"+clauses, args...)
}

const changeColumns = "seq, card_id, author, op, status, assignee, created_at"

func changeFields(c *api.CardChange) []any {
	return []any{&c.Seq, &c.CardID, &c.Author, &c.Op, &c.Status, &c.Assignee, asTime{&c.CreatedAt}}
}

// InsertCardChange adds to a card's history.
func (tx *Tx) InsertCardChange(boardID string, change api.CardChange) error {
	return tx.conn.exec(insert("card_changes", changeColumns+", board_id"), append(changeFields(&change), boardID)...)
}

// CardChanges lists a card's history after a seq, oldest first.
func (r *Reader) CardChanges(cardID string, afterSeq int64, limit int) ([]api.CardChange, error) {
	return all(r.conn, changeFields, "SELECT "+changeColumns+" FROM card_changes WHERE card_id = ? AND seq > ? ORDER BY seq LIMIT ?", cardID, afterSeq, limit)
}

// LastCardChange returns the latest entry of a card's history.
func (r *Reader) LastCardChange(cardID string) (api.CardChange, error) {
	return one(r.conn, changeFields, "SELECT "+changeColumns+" FROM card_changes WHERE card_id = ? ORDER BY seq DESC LIMIT 1", cardID)
}
