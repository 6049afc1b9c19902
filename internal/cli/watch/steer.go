package watch

import (
	"context"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/progress"
)

// ending is a prompt whose reply is all that its request needs.
func ending(label string, take func(reply string) (request, error)) *prompt {
	return &prompt{label: label, take: func(reply string) (*prompt, request, error) {
		send, err := take(reply)
		return nil, send, err
	}}
}

func (m *model) steerForm(s api.RunSession) *form {
	return &form{prompt: ending("Message to "+progress.Name(s)+":", func(message string) (request, error) {
		if message == "" {
			return nil, nil
		}
		return func(ctx context.Context) outcome {
			// A queued message withdraws no held call, and starts a turn if none is under way.
			_, err := m.Client.SendMessage(ctx, s.ID, api.MessageCreate{Message: message, Queue: true})
			return outcome{done: "Sent to " + progress.Name(s) + ", for its next step.", err: err}
		}, nil
	})}
}

func (m *model) interruptForm(s api.RunSession) *form {
	return &form{prompt: ending("Interrupt "+progress.Name(s)+" with (nothing stops it):", func(message string) (request, error) {
		return func(ctx context.Context) outcome {
			_, err := m.Client.InterruptSession(ctx, s.ID, api.Interrupt{Message: message})
			return outcome{done: "Interrupted " + progress.Name(s) + ".", err: err}
		}, nil
	})}
}

func (m *model) cancelForm(s api.RunSession) *form {
	question := "Cancel " + progress.Name(s) + " and its threads for good? [y/N]"
	cancel := func(ctx context.Context) outcome {
		session, err := m.Client.CancelSession(ctx, s.ID)
		if err == nil && session.Status != api.StatusCancelled {
			return outcome{done: progress.Name(s) + " had already ended."}
		}
		return outcome{done: "Cancelled " + progress.Name(s) + ".", err: err}
	}
	if runID := m.Run.ID; s.ID == m.Run.SessionID {
		question = "Cancel the whole run for good? [y/N]"
		cancel = func(ctx context.Context) outcome {
			_, err := m.Client.CancelRun(ctx, runID)
			return outcome{done: "Cancelled the run.", err: err}
		}
	}
	return &form{prompt: ending(question, func(reply string) (request, error) {
		if strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes") {
			return cancel, nil
		}
		return nil, nil
	})}
}
