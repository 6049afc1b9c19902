package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/store"
)

// apply gives the session an input, and does the work that follows from it.
func (w *worker) apply(t *sessions.Tree, s *store.Session, in session.Input) error {
	work, err := t.Step(s, w.rules(), in)
	if err != nil || work == nil {
		return err
	}
	return w.doNow(t, s, work)
}

// telling returns the change that applies an input.
func (w *worker) telling(in session.Input) sessions.Change {
	return func(t *sessions.Tree, s *store.Session) error { return w.apply(t, s, in) }
}

// tell applies an input in a transaction of its own.
func (w *worker) tell(ctx context.Context, in session.Input) error {
	return w.update(ctx, w.telling(in))
}

// doNow does the work that belongs in the transaction, and keeps any other for doOutside.
func (w *worker) doNow(t *sessions.Tree, s *store.Session, work session.Work) (err error) {
	var answer session.Input
	switch work := work.(type) {
	case session.RunOnStore:
		return w.Tools.Run(t, s, w.setup.Tools, work.Call)
	case session.WatchBoard:
		return w.Tools.Boards.Listen(t.Tx, s)
	case session.SwitchModel:
		frozen := w.setup
		frozen.Models = []string{work.Model}
		s.SetupID, err = t.Tx.PutSetup(frozen)
		return err
	case session.ReadInbox:
		answer, err = w.readInbox(t, s)
	case session.ReadBoard:
		var news board.News
		news, err = board.NewsFor(t.Tx.Reader, s)
		answer = session.BoardRead{Unfinished: news.Unfinished, HasNews: news.Any()}
	case session.Collect:
		answer, err = w.collect(t, s, work)
	case session.CheckAnswer:
		answer, err = w.checkAnswer(t, s)
	case session.ReadGrader:
		var grader *store.Session
		if grader, err = t.Peek(work.GraderID); err == nil {
			answer = session.GraderRead{Ended: grader.Ended(), Stop: grader.Stop(), Output: grader.StructuredOutput}
		}
	default:
		w.work = work
		return nil
	}
	if err != nil {
		return err
	}
	return w.apply(t, s, answer)
}

// doOutside does the work that cannot be done in a transaction, and commits what comes of it.
func (w *worker) doOutside(ctx context.Context) error {
	if err := w.placeSkills(ctx); err != nil {
		return err
	}
	if w.session.MachineID != "" {
		if err := w.DB.CheckSites(); err != nil {
			return err
		}
		if failure := w.sandboxFailure(ctx); failure != nil { // so that no money is spent on commands that cannot run
			return cmp.Or(ctx.Err(), w.tell(ctx, session.Pause{Stop: w.because(stop.NoSandbox, failure)}))
		}
		w.machineReady = true
	}
	switch work := w.work.(type) {
	case session.SetUp:
		return w.discover(ctx)
	case session.CheckOut:
		return w.checkOut(ctx)
	case session.RunGit:
		return w.runGit(ctx)
	case session.RecordStart:
		return w.recordStart(ctx)
	case session.RunChecks:
		return w.examine(ctx)
	case session.RunTools:
		return w.act(ctx, work.Calls)
	case session.CallModel:
		return w.callModel(ctx)
	}
	return fmt.Errorf("a worker cannot do %T", w.work)
}

func (w *worker) because(kind stop.Kind, args ...any) stop.Stop {
	return kind.In(w.session.RunID, args...)
}

// wordsOf returns an error's text, or "" for nil.
func wordsOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (w *worker) collect(t *sessions.Tree, s *store.Session, work session.Collect) (in session.Collected, err error) {
	if in.For = work; work.Board {
		news, err := board.NewsFor(t.Tx.Reader, s)
		if err != nil {
			return in, err
		}
		if in.Cards, err = w.Tools.Boards.TakeNews(t.Tx, s, news); err != nil {
			return in, err
		}
	}
	if work.Any {
		in.Results, err = t.DeliverReady(s, work.Ordinals, len(work.Ordinals)+work.Outstanding)
	} else {
		in.Results, err = t.Deliver(s, work.Ordinals)
	}
	return in, err
}

func (w *worker) checkAnswer(t *sessions.Tree, s *store.Session) (in session.AnswerChecked, err error) {
	if w.setup.Tools.Supervises {
		if in.News, err = w.Tools.Owner(t, s, w.setup.Tools).EndTurn(); err != nil || in.News != "" {
			return in, err
		}
	}
	remind := board.Reminder
	if awaitsCards(s, w.setup.Tools) {
		remind = board.ItemReminder
	}
	if in.OpenCard, err = remind(t.Tx.Reader, s); err != nil {
		return in, err
	}
	if in.Neglected, err = neglectedDocuments(t, s); err == nil && s.Options.Goal.IsSet() {
		in.Final, err = board.IsFinalWord(t.Tx.Reader, s)
	}
	return in, err
}

func (w *worker) readInbox(t *sessions.Tree, s *store.Session) (in session.InboxRead, err error) {
	messages, err := t.Tx.TakeInputs(s.ID)
	if err == nil {
		in.Placed, err = takesDocuments(t, s)
	}
	for i := 0; i < len(messages) && err == nil; i++ {
		var documents document.Wording
		documents, err = w.attachments(t.Tx, s, messages[i].Files, in.Placed && !s.OnlyChecks)
		in.Messages = append(in.Messages, session.Attached{Message: messages[i], Documents: documents.Text, Images: documents.Images})
	}
	return in, err
}

// attachments words an input's documents. A coordinator that can pass them on gets only their names.
func (w *worker) attachments(tx *store.Tx, s *store.Session, names []string, placed bool) (document.Wording, error) {
	if sender := w.setup.Tools.Sender; sender.Delegates() || sender.Coordinator && s.BoardID != "" {
		listing, err := document.Listing(tx.Reader, s.DocumentScope(), names, placed)
		return document.Wording{Text: listing}, err
	}
	if !s.Options.Grader { // whose reading is no part of the work
		if err := tx.MarkDocumentsRead(s.DocumentScope(), names...); err != nil {
			return document.Wording{}, err
		}
	}
	return document.Contents(tx.Reader, s.DocumentScope(), names, placed, w.setup.Tools.Sight)
}

// takesDocuments reports whether a session has a workspace into which its
// documents are copied. A user's own folder is left as it is.
func takesDocuments(t *sessions.Tree, s *store.Session) (bool, error) {
	if s.MachineID == "" || s.Options.Grader {
		return false, nil
	}
	m, err := t.Tx.Machine(s.MachineID)
	return m.Mounted == "", err
}
