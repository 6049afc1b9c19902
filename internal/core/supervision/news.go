package supervision

import (
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Ask puts an agent's question to its owner, if it may ask now.
func Ask(t *sessions.Tree, s *store.Session, question session.Message) error {
	threads, err := t.Threads(s)
	if err != nil {
		return err
	}
	if err := team.MayAsk(threads); err != nil {
		return err
	}
	s.Question = &question
	return t.Tx.SetQuestion(s, team.Untold)
}

type news struct {
	Results     []team.Result `json:"results,omitempty"`
	Questions   []notice      `json:"questions,omitempty"`
	Stale       []notice      `json:"stale,omitempty"`
	Outstanding int           `json:"outstanding"`
}

type notice struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	Question  string `json:"question,omitempty"`
	Message   string `json:"message,omitempty"`
}

// EndTurn is called when an owner has given its answer. It returns what the owner must read before its turn
// can end, if anything: its agents' news, or a reminder of their questions. A question that it has already
// been reminded of is answered with no_answer.
func (o Owner) EndTurn() (string, error) {
	threads, err := o.Tree.Threads(o.Session)
	if err != nil {
		return "", err
	}
	if message, err := o.news(threads); err != nil || message != "" {
		return message, err
	}
	var waiting []string
	for _, thread := range threads {
		if thread.Question == team.NoNotice {
			continue
		}
		child, err := o.Tree.Get(thread.SessionID)
		if err != nil {
			return "", err
		}
		if thread.Question == team.Told {
			waiting, err = append(waiting, thread.Member), o.Tree.Tx.SetQuestion(child, team.Reminded)
		} else {
			err = o.answer(child, session.Refused(refusal.New(team.NoAnswer, "%s", say("no_answer"))))
		}
		if err != nil {
			return "", err
		}
	}
	if len(waiting) == 0 {
		return "", nil
	}
	return say("question_open", "agents", strings.Join(waiting, " and from ")), nil
}

// news delivers, together, all that is ready.
func (o Owner) news(threads []team.Thread) (string, error) {
	var resolved []int
	ended, _ := o.Session.NextResult().Split(threads)
	for _, thread := range ended {
		resolved = append(resolved, thread.Ordinal)
	}
	results, err := o.Tree.DeliverReady(o.Session, resolved, len(threads))
	if err != nil {
		return "", err
	}
	ready := news{Results: results, Outstanding: len(threads) - len(results)}
	for _, thread := range threads {
		if thread.Resolved || !thread.HasNotice() {
			continue
		}
		if err := o.tell(thread, &ready); err != nil {
			return "", err
		}
	}
	if len(ready.Results)+len(ready.Questions)+len(ready.Stale) == 0 {
		return "", nil
	}
	data, err := plainjson.Marshal(ready)
	return "News from your agents:\n" + string(data), err
}

func (o Owner) tell(thread team.Thread, ready *news) error {
	tx := o.Tree.Tx
	child, err := o.Tree.Peek(thread.SessionID)
	if err != nil {
		return err
	}
	if thread.Stale == team.Untold {
		ready.Stale = append(ready.Stale, notice{Agent: thread.Member, SessionID: child.ID,
			Message: say("stale", "time", team.StaleAfter)})
		if err := tx.SetStale(child, team.Told); err != nil {
			return err
		}
	}
	if thread.Question != team.Untold {
		return nil
	}
	question, err := withDocuments(tx, child.DocumentScope(), *child.Question)
	if err != nil {
		return err
	}
	ready.Questions = append(ready.Questions, notice{Agent: thread.Member, SessionID: child.ID, Question: question})
	return tx.SetQuestion(child, team.Told)
}
