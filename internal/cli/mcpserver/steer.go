package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
)

var sendMessageTool = tool{
	name: "send_message", title: "Send a message to a run", effect: spends,
	description: "Send a follow-up to the agent of a run that start_run began, or answer one of its questions. An agent at work reads the message " +
		"before its next step, and one that has finished goes on with its history, within the run's budget. Returns at once: follow it with wait_for_run. " +
		"Safe to retry: an identical call is not sent twice.",
}

type sendMessageInput struct {
	RunID      string `json:"run_id"`
	Message    string `json:"message"`
	QuestionID string `json:"question_id,omitempty" jsonschema:"From wait_for_run. Makes the message the answer to that question."`
	repeatable
}

type sentMessage struct {
	RunID    string `json:"run_id"`
	Repeated bool   `json:"repeated" jsonschema:"An identical call had already sent it."`
	Next     string `json:"next" jsonschema:"What to do next."`
}

func (s *server) sendMessage(ctx context.Context, c call, in sendMessageInput) (sentMessage, error) {
	if strings.TrimSpace(in.Message) == "" {
		return sentMessage{}, errors.New("message is empty: say what the agent should know or do")
	}
	run, err := s.ownRun(ctx, c, in.RunID)
	if err != nil {
		return sentMessage{}, err
	}
	sent := sentMessage{RunID: run.ID, Next: "Call wait_for_run."}
	if in.QuestionID != "" {
		return sent, answer(ctx, c, run, in)
	}
	ctx, named := once(ctx, "message", in)
	// Any message but a queued one would withdraw the calls that wait for the person.
	_, err = c.SendMessage(ctx, run.SessionID, api.MessageCreate{Message: in.Message, Queue: true})
	if sent.Repeated = named.Replayed; sent.Repeated {
		sent.Next = repeatAdvice + sent.Next
	} else if needOf(run) != "" {
		sent.Next = fmt.Sprintf("The run's state is %s, and the message may not be read until that is dealt with. %s", stateOf(run), sent.Next)
	}
	return sent, err
}

// questionID tells a question from any other, though providers reuse their calls' ids.
func questionID(action api.PendingAction) string {
	return "q_" + digest(action.SessionID, action.ToolCallID, string(action.Args))[:12]
}

func answer(ctx context.Context, c call, run api.Run, in sendMessageInput) error {
	i := slices.IndexFunc(run.PendingActions, func(a api.PendingAction) bool {
		return a.Kind == api.PendingQuestion && questionID(a) == in.QuestionID
	})
	if i < 0 {
		return errors.New("no such question waits, so nothing was sent: it may have been answered already. wait_for_run lists those that do")
	}
	words, err := json.Marshal(in.Message)
	if err == nil {
		question := run.PendingActions[i]
		_, err = c.AnswerQuestion(ctx, question.SessionID, api.Answers{ToolCallID: question.ToolCallID, ThreadID: question.SessionID, Answers: words})
	}
	return err
}

var cancelRunTool = tool{
	name: "cancel_run", title: "Cancel a run", effect: ends,
	description: "End a run that start_run began, for good, and stop its spending. What its agents have already changed stays changed.",
}

type cancelRunInput struct {
	RunID string `json:"run_id"`
}

func (s *server) cancelRun(ctx context.Context, c call, in cancelRunInput) (runReport, error) {
	run, err := s.ownRun(ctx, c, in.RunID)
	if err != nil {
		return runReport{}, err
	}
	if run, err = c.CancelRun(ctx, run.ID); err != nil {
		return runReport{}, err
	}
	s.told.Delete(run.ID)
	return s.report(ctx, c, run, 0)
}
