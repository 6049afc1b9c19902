package store

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/packed"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Assignment ties a child session to the owner that waits for its one result.
// Its row goes from open to resolved to delivered.
type Assignment struct {
	OwnerID    string
	Ordinal    int
	ChildID    string
	RootID     string
	Member     string // the name by which the owner addressed the child
	ToolCallID string
	Task       string
}

// GradingTask is the Task of a grader, which its owner's model knows nothing of.
const GradingTask = "grading"

const assignmentColumns = "owner_id, ordinal, child_id, root_id, member, tool_call_id, task"

func (a *Assignment) fields() []any {
	return []any{&a.OwnerID, &a.Ordinal, &a.ChildID, &a.RootID, &a.Member, &a.ToolCallID, &a.Task}
}

// openAssignments are those of a tree, each owner's in the order sent. A team's concurrency bounds them.
var openAssignments = &memo.List[Assignment]{
	Query: "SELECT " + assignmentColumns + " FROM assignments WHERE root_id = ? AND state = 'open' ORDER BY ordinal", Fields: (*Assignment).fields,
}

// InsertAssignment adds an open assignment.
func (tx *Tx) InsertAssignment(a Assignment) error {
	return openAssignments.Exec(tx.conn.Conn, a.RootID, func(open []Assignment) []Assignment { return append(open, a) },
		"INSERT INTO assignments ("+assignmentColumns+", state) VALUES (?, ?, ?, ?, ?, ?, ?, 'open')", a.fields()...)
}

// OpenAssignment returns the assignment that a child has yet to resolve.
func (r *Reader) OpenAssignment(child *Session) (Assignment, error) {
	open, err := openAssignments.Peek(r.conn.Conn, child.RootID)
	if i := slices.IndexFunc(open, func(a Assignment) bool { return a.ChildID == child.ID }); i >= 0 {
		return open[i], nil
	}
	return Assignment{}, cmp.Or(err, ErrNotFound)
}

// LastAssignment returns the latest that a child was given.
func (r *Reader) LastAssignment(child *Session) (Assignment, error) {
	return one(r.conn, (*Assignment).fields,
		"SELECT "+assignmentColumns+" FROM assignments WHERE owner_id = ? AND child_id = ? ORDER BY ordinal DESC LIMIT 1", child.ParentID, child.ID)
}

// OpenThreads returns the ids of the children whose assignments are open, in the order sent.
func (r *Reader) OpenThreads(owner *Session) ([]string, error) {
	open, err := openAssignments.Peek(r.conn.Conn, owner.RootID)
	childIDs := make([]string, 0, len(open))
	for _, a := range open {
		if a.OwnerID == owner.ID {
			childIDs = append(childIDs, a.ChildID)
		}
	}
	return childIDs, err
}

// CountOpenAssignments counts a tree's unresolved assignments.
func (r *Reader) CountOpenAssignments(rootID string) (int, error) {
	open, err := openAssignments.Peek(r.conn.Conn, rootID)
	return len(open), err
}

// storedResult hides the fields of a result that its assignment has, and those of a plain success.
type storedResult struct {
	team.Result
	Agent      struct{}       `json:"agent,omitzero"`
	SessionID  struct{}       `json:"session_id,omitzero"`
	ToolCallID struct{}       `json:"tool_call_id,omitzero"`
	Status     string         `json:"status,omitempty"`
	StopReason api.StopReason `json:"stop_reason,omitempty"`
}

// results returns that of each of some assignments, or ErrNotFound if one does not meet a condition.
func (c *conn) results(ownerID string, ordinals []int, condition string) ([]team.Result, error) {
	type row struct {
		team.Result
		ordinal int
		body    []byte
	}
	rows, err := all(c, func(r *row) []any { return []any{&r.ordinal, &r.Agent, &r.SessionID, &r.ToolCallID, &r.body} },
		"SELECT ordinal, member, child_id, tool_call_id, result FROM assignments WHERE owner_id = ? AND ordinal BETWEEN ? AND ?"+condition+" ORDER BY ordinal",
		ownerID, slices.Min(ordinals), slices.Max(ordinals))
	if err != nil {
		return nil, err
	}
	results, docs := make([]team.Result, len(ordinals)), make([]packed.Doc, len(ordinals))
	for i, ordinal := range ordinals {
		at, found := slices.BinarySearchFunc(rows, ordinal, func(r row, ordinal int) int { return r.ordinal - ordinal })
		if !found {
			return nil, ErrNotFound
		}
		results[i], docs[i] = rows[at].Result, packed.Doc{SessionID: ownerID, JSON: rows[at].body}
		results[i].Status, results[i].StopReason = team.Completed, api.StopEndTurn
	}
	err = c.texts.Unpack(docs)
	for i := 0; i < len(docs) && err == nil; i++ {
		err = plainjson.Unmarshal(docs[i].JSON, &results[i])
	}
	return results, err
}

// ResolveAssignment records the result of an open assignment.
func (tx *Tx) ResolveAssignment(a Assignment, result team.Result) error {
	tx.conn.texts.SameRun(a.OwnerID, a.ChildID)
	stored := storedResult{Result: result}
	if result.Status != team.Completed || result.StopReason != api.StopEndTurn {
		stored.Status, stored.StopReason = result.Status, result.StopReason
	}
	body, err := tx.conn.pack(a.OwnerID, stored)
	if err != nil {
		return err
	}
	remove := func(open []Assignment) []Assignment {
		return slices.DeleteFunc(open, func(other Assignment) bool { return other.OwnerID == a.OwnerID && other.Ordinal == a.Ordinal })
	}
	return openAssignments.Exec(tx.conn.Conn, a.RootID, remove, "UPDATE assignments SET state = 'resolved', result = ? WHERE owner_id = ? AND ordinal = ?", body, a.OwnerID, a.Ordinal)
}

// DeliverAssignments hands over the results of some resolved assignments. A second try is ErrNotFound.
func (tx *Tx) DeliverAssignments(ownerID string, ordinals ...int) ([]team.Result, error) {
	if len(ordinals) == 0 {
		return []team.Result{}, nil
	}
	if len(slices.Compact(slices.Sorted(slices.Values(ordinals)))) < len(ordinals) {
		return nil, ErrNotFound
	}
	results, err := tx.conn.results(ownerID, ordinals, " AND state = 'resolved'")
	for i := 0; i < len(ordinals) && err == nil; i++ {
		err = openAssignments.ExecBeside(tx.conn.Conn, "UPDATE assignments SET state = 'delivered' WHERE owner_id = ? AND ordinal = ?", ownerID, ordinals[i])
	}
	return results, err
}

// AssignmentResult returns the result of a resolved or delivered assignment.
func (r *Reader) AssignmentResult(ownerID string, ordinal int) (team.Result, error) {
	return stmt.First(r.conn.results(ownerID, []int{ordinal}, ""))
}

// CountAssignmentsOf counts an owner's assignments under one name, up to and including one.
func (r *Reader) CountAssignmentsOf(a Assignment) (int, error) {
	return one(r.conn, scalar[int], "SELECT COUNT(*) FROM assignments WHERE owner_id = ? AND member = ? AND ordinal <= ?", a.OwnerID, a.Member, a.Ordinal)
}

const ofOpenAssignment = " WHERE root_id = ? AND child_id = ? AND state = 'open'"

// SetQuestion notes how far a child's owner has been told of its question.
func (tx *Tx) SetQuestion(child *Session, notice team.Notice) error {
	return tx.conn.exec("UPDATE assignments SET question = ?"+ofOpenAssignment, notice, child.RootID, child.ID)
}

// SetStale does so for a child's silence. Once told, it stays told.
func (tx *Tx) SetStale(child *Session, notice team.Notice) error {
	return tx.conn.exec("UPDATE assignments SET stale = ?"+ofOpenAssignment+" AND stale <> ?", notice, child.RootID, child.ID, team.Told)
}
