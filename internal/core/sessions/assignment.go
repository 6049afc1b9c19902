package sessions

import (
	"fmt"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Delegate starts a thread of owner, and opens the assignment that its result
// will close. Of that, the caller gives the member's name, the call and the task.
func (t *Tree) Delegate(owner *store.Session, launch Launch, assignment store.Assignment) (*store.Session, error) {
	child := launch.from(owner).session(t.Tx.Now)
	child.ParentID, child.RootID, child.RunID, child.PayerID = owner.ID, owner.RootID, owner.RunID, owner.PayerID
	child.Role, child.HandoffDepth = api.RoleMember, owner.HandoffDepth
	if err := insert(t.Tx, child, launch.Input); err != nil {
		return nil, err
	}
	return child, t.assign(owner, child, assignment)
}

func (t *Tree) assign(owner, child *store.Session, a store.Assignment) error {
	return t.Tell(owner, session.Delegated{
		ThreadID: child.ID, AgentID: child.AgentID, Member: a.Member, ToolCallID: a.ToolCallID, Task: a.Task, Grader: child.Options.Grader,
	})
}

// Reassign opens a new assignment on a thread that has given its result. With no message, it goes on from where it stopped.
func (t *Tree) Reassign(owner, child *store.Session, message *session.Message, a store.Assignment) error {
	if err := t.assign(owner, child, a); err != nil {
		return err
	}
	if child.OwnsMachine {
		if err := t.Tx.SetMachineReleased(child.MachineID, time.Time{}); err != nil {
			return err
		}
	}
	return t.Tell(child, session.Reassigned{Message: message})
}

// Threads returns the assignments whose results the owner has yet to read.
func (t *Tree) Threads(owner *store.Session) ([]team.Thread, error) {
	if owner.Assignments == 0 {
		return nil, nil
	}
	threads, err := t.Tx.Threads(owner.ID)
	for i, thread := range threads {
		if child, loaded := t.sessions[thread.SessionID]; loaded {
			threads[i].StopReason = child.StopReason // its row is not saved yet
		}
	}
	return threads, err
}

// Deliver hands an owner the results of some assignments, each for the only time.
func (t *Tree) Deliver(owner *store.Session, ordinals []int) ([]team.Result, error) {
	return t.Tx.DeliverAssignments(owner.ID, ordinals...)
}

// DeliverReady is Deliver for an owner that takes its results as they come, and has so many threads out.
// Which came together is then a matter of timing, so it is recorded for a rerun to follow.
func (t *Tree) DeliverReady(owner *store.Session, ordinals []int, threads int) ([]team.Result, error) {
	if len(ordinals) > 0 && threads > 1 {
		owner.Expected = owner.Expected[min(1, len(owner.Expected)):]
		if err := t.Tx.RecordResults(owner, ordinals); err != nil {
			return nil, err
		}
	}
	return t.Deliver(owner, ordinals)
}

// resolve gives an ended child's assignment its result.
func (t *Tree) resolve(child *store.Session, quietly bool) error {
	assignment, err := t.Tx.OpenAssignment(child)
	if err != nil {
		return fmt.Errorf("find the assignment of %s: %w", child.ID, err)
	}
	lastWords, err := t.Tx.LastReply(child)
	if err != nil {
		return err
	}
	result, event := child.Result(assignment.Member, assignment.ToolCallID, lastWords)
	if child.Supervised() {
		n, err := t.Tx.CountAssignmentsOf(assignment)
		if err != nil {
			return err
		}
		result.Ref = fmt.Sprintf("result:%s#%d", assignment.Member, n)
	}
	if err := t.Tx.ResolveAssignment(assignment, result); err != nil {
		return err
	}
	if child.OwnsMachine {
		if err := t.Tx.SetMachineReleased(child.MachineID, t.Tx.Now); err != nil {
			return err
		}
	}
	return t.tellByID(assignment.OwnerID, session.ThreadEnded{Event: event, Quietly: quietly})
}

func (t *Tree) eachOpenThread(owner *store.Session, fn func(*store.Session) error) error {
	open, err := t.Tx.OpenThreads(owner)
	if err != nil {
		return err
	}
	for _, childID := range open {
		child, err := t.Get(childID)
		if err == nil {
			err = fn(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
