package rerun

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/intake"
	"github.com/cadre/cadre/internal/core/sessions"
	machinetools "github.com/cadre/cadre/internal/machine/tools"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Fork starts a run whose session has source's conversation up to a step, on the same version of its agent.
func Fork(tx *store.Tx, in intake.Intake, first store.Run, source *store.Session, req api.Fork, caller intake.Caller) (fork *store.Session, err error) {
	messages, at, err := conversationAt(tx.Reader, first, source, req)
	if err != nil {
		return nil, err
	}
	create, err := requestOf(tx.Reader, first, source, req.RunBudgetMicroUSD)
	if err != nil {
		return nil, err
	}
	create.AgentVersion, create.Message = source.AgentVersion, cmp.Or(req.Message, source.Title, source.ID)
	create.Overrides.Model, caller.Untrusted = cmp.Or(req.Model, create.Overrides.Model), first.Untrusted
	launch, grants, err := in.Prepare(tx, create, caller)
	if err != nil {
		return nil, err
	}
	grants.Pins, grants.Reuse = first.Pins, store.Reuse{ForkOf: source.ID, Date: dateOf(first)}
	all, err := tx.RunSessions(first.ID)
	if err != nil {
		return nil, err
	}
	if err := inherit(tx, in.Fleet, &grants, first, all, caller); err != nil {
		return nil, err
	}
	if launch.Title = source.Title; grants.MachineID != "" {
		grants.Reuse.Copy.At = at
	}
	if fork, err = sessions.OpenRun(tx, launch, store.Run{Budget: create.RunBudgetMicroUSD, Request: cmp.Or(req.Message, first.Request), Grants: grants}); err != nil {
		return nil, err
	}
	err = sessions.Edit(tx, fork.ID, func(t *sessions.Tree, s *store.Session) error {
		fork = s
		if err := cmp.Or(copyDocuments(tx, source, s, grants.MachineID == ""), copyConversation(t, source, s, messages)); err != nil {
			return err
		}
		var next session.Reassigned
		if req.Message != "" {
			next.Message = &session.Message{Text: req.Message}
		}
		return t.Tell(s, next)
	})
	return fork, err
}

// conversationAt returns the messages that a fork keeps, and a time at which its workspace was as they leave it.
func conversationAt(r *store.Reader, run store.Run, s *store.Session, req api.Fork) (kept []model.Message, at time.Time, err error) {
	messages, err := r.Messages(s.ID, 0)
	if err != nil {
		return nil, at, err
	}
	var replies []int
	for i, message := range messages {
		if message.Role == model.Assistant {
			replies = append(replies, i)
		}
	}
	switch step := req.Step; {
	case s.Options.Grader || len(messages) == 0:
		return nil, at, fault.New(api.CodeStateConflict, "session %s is a grader, or has not begun; fork one that has done some work", s.ID)
	case step == nil || *step < 0 || *step > len(replies):
		return nil, at, fault.Invalid("step", "must be from 0 to %d, the number of the session's replies", len(replies))
	case *step == len(replies) && len(s.Pending) > 0:
		return nil, at, fault.Invalid("step", "the calls of step %d have no results yet; wait for them, or give an earlier step", *step)
	case *step == len(replies):
		kept, at = messages, cmp.Or(s.EndedAt, r.Now)
	default:
		kept = messages[:replies[*step]]
		if at, err = replyTime(r, s, len(kept)); err != nil {
			return nil, at, err
		}
	}
	for req.Message != "" && *req.Step > 0 && kept[len(kept)-1].Words > 0 { // it takes the place of what a person said then
		kept = kept[:len(kept)-1]
	}
	switch {
	case req.Message == "" && kept[len(kept)-1].Role == model.Assistant:
		err = fault.Invalid("message", "is required: the session ended its turn at step %d", *req.Step)
	case s.MachineID != "" && s.MachineID == run.MachineID && at.IsZero():
		err = fault.New(api.CodeStateConflict, "when session %s took that step is not on record, as on an agent CLI, so its files cannot be restored; fork it at its last step", s.ID)
	case s.MachineID != "" && s.MachineID != run.MachineID && (s.Options.Branch != "" || slices.ContainsFunc(kept, changesFiles)):
		err = fault.New(api.CodeStateConflict, "session %s had by then worked in a worktree or a workspace of its own, which has no snapshots; give an earlier step, or fork its owner", s.ID)
	}
	return kept, at, err
}

func changesFiles(message model.Message) bool {
	return slices.ContainsFunc(message.Calls, func(call model.ToolCall) bool { return machinetools.Mutates(call.Name) })
}

// replyTime returns when the reply with an ordinal came, or the zero time.
func replyTime(r *store.Reader, s *store.Session, ordinal int) (time.Time, error) {
	records, err := r.RunRecords(s.RunID)
	for _, record := range records {
		var body replyBody
		if record.SessionID == s.ID && json.Unmarshal(record.Body, &body) == nil && body.At > 0 && body.Message == ordinal {
			return time.UnixMicro(body.At), nil
		}
	}
	return time.Time{}, err
}

func copyDocuments(tx *store.Tx, source, fork *store.Session, ownWorkspace bool) error {
	names, err := tx.RunFileNames(source.DocumentScope())
	for i := 0; i < len(names) && err == nil; i++ {
		var file api.File
		if file, err = tx.RunFile(source.DocumentScope(), names[i]); err == nil {
			err = tx.AttachFile(fork.RunID, file)
		}
	}
	if ownWorkspace && source.MachineID != "" {
		fork.Unplaced = names
	}
	return cmp.Or(err, tx.MarkDocumentsRead(fork.RunID, names...))
}

// copyConversation leaves out the provider's reasoning, which may be signed against another prompt.
func copyConversation(t *sessions.Tree, source, fork *store.Session, messages []model.Message) error {
	note, err := lostThreads(t.Tx.Reader, source, messages)
	if err != nil {
		return err
	}
	for ordinal, message := range slices.Concat(withNewCallIDs(messages), note) {
		message.Native = nil
		t.Tx.AppendMessage(fork, ordinal, message)
		if limit, cut := source.View.Limits[ordinal]; cut {
			fork.View.Limit(ordinal, limit)
		}
		words := message.Text
		if fork.Messages++; message.Role != model.Assistant {
			words = words[:message.Words]
		}
		if words == "" {
			continue
		}
		if err := t.Emit(fork, api.MessageCompleted{Role: string(message.Role), Content: words}); err != nil {
			return err
		}
	}
	if fork.Outcome.Briefed = source.Outcome.Briefed; source.ContextStart < len(messages) {
		fork.ContextStart = source.ContextStart
	}
	return nil
}

// withNewCallIDs keeps a provider from expecting the reasoning that came with its own.
func withNewCallIDs(messages []model.Message) []model.Message {
	renamed := map[string]string{}
	for i, message := range messages {
		for c, call := range message.Calls {
			message.Calls[c].ID = id.Call.New()
			renamed[call.ID] = message.Calls[c].ID
		}
		messages[i].CallID = renamed[message.CallID]
	}
	return messages
}

// lostThreads returns a message that tells the model of the threads that were out, if any were.
func lostThreads(r *store.Reader, source *store.Session, messages []model.Message) ([]model.Message, error) {
	threads, err := r.Sessions(store.SessionFilter{ParentID: source.ID, OldestFirst: true}, store.Cursor{Limit: team.MaxRunSessions})
	var lost []string
	transcript := model.Transcript(messages)
	for _, thread := range threads {
		if strings.Contains(transcript, thread.ID) && !strings.Contains(transcript, `"`+thread.ID+`","tool_call_id":`) {
			lost = append(lost, cmp.Or(thread.Options.Label, thread.AgentName)+" ("+thread.ID+")")
		}
	}
	if len(lost) == 0 {
		return nil, err
	}
	return []model.Message{{Role: model.User, Text: say("threads_lost", "threads", strings.Join(lost, ", "))}}, err
}
