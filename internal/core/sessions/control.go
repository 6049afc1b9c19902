package sessions

import (
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// Send gives a session a person's message.
func (t *Tree) Send(s *store.Session, req api.MessageCreate) error {
	if err := CheckMessage(req.Message); err != nil {
		return err
	}
	if err := t.CheckOpen(s); err != nil {
		return err
	}
	if s.AtWork() && !req.Queue && !req.Interrupt {
		return fault.New(api.CodeSessionRunning, "session %s is %s; set queue to join its next model request, or interrupt to abort the current one", s.ID, s.Status)
	}
	if err := t.noteNamedHosts(s, req.Message); err != nil {
		return err
	}
	if s.IsThread() && s.Ended() {
		return t.reopenForMessage(s, req.Message)
	}
	return t.Tell(s, session.Send{Text: req.Message, Queue: req.Queue, Interrupt: req.Interrupt})
}

// CheckMessage refuses a message with nothing in it.
func CheckMessage(message string) error {
	if strings.TrimSpace(message) == "" {
		return fault.Invalid("message", "is empty; say what the agent should do")
	}
	return nil
}

// CheckOpen refuses a session that nothing can restart.
func (t *Tree) CheckOpen(s *store.Session) error {
	if s.Terminal() {
		return fault.New(api.CodeSessionTerminal, "session %s is %s; start a new one", s.ID, s.Status)
	}
	run, err := t.Tx.Run(s.RunID)
	if err == nil && run.Status == api.RunCancelled {
		err = fault.New(api.CodeSessionTerminal, "the run of session %s was cancelled; start a new one", s.ID)
	}
	return err
}

// Interrupt aborts a session's current call. With a message the session goes
// on from it. Without, it stops; its threads go on, and their results keep
// until its next message.
func (t *Tree) Interrupt(s *store.Session, message string) error {
	if message != "" {
		return t.Send(s, api.MessageCreate{Message: message, Interrupt: true})
	}
	if err := t.CheckOpen(s); err != nil {
		return err
	}
	return t.Tell(s, session.Interrupt{})
}

// InterruptAll interrupts a session and all below it.
func (t *Tree) InterruptAll(s *store.Session) error {
	if err := t.CheckOpen(s); err != nil {
		return err
	}
	return t.Tell(s, session.Interrupt{Threads: true})
}

// Cancel ends for good a session and all below it.
func (t *Tree) Cancel(s *store.Session) error { return t.Tell(s, session.Cancel{}) }

// Take gives a session that has work to a new worker. If it has none yet, the lease does not hold.
func (t *Tree) Take(s *store.Session, setup session.Setup) (_ Lease, err error) {
	asleep := false
	if s.Epoch > 0 { // only a worker puts a session to sleep
		asleep, err = t.Tx.AwaitsRetry(s.ID)
	}
	if err == nil {
		_, err = t.Step(s, setup, session.Take{Asleep: asleep})
	}
	return Lease{SessionID: s.ID, Epoch: s.Epoch}, err
}

// Answer gives a pending call its one result.
func (t *Tree) Answer(s *store.Session, call model.ToolCall, output session.Output) error {
	return t.Tell(s, session.CallEnded{CallID: call.ID, Output: output})
}

// Move takes a pending call, with these arguments, to a stage.
func (t *Tree) Move(s *store.Session, call model.ToolCall, to session.Stage) error {
	return t.Tell(s, session.CallMoved{Call: call, To: to})
}
