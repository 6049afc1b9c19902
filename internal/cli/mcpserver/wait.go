package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/progress"
)

const (
	// Many clients give up on a call after 60 seconds, whatever progress it reports.
	usualWaitSeconds, longestWaitSeconds = 45, 50
	// heartbeat is the longest that a wait goes without reporting progress.
	heartbeat = 5 * time.Second
)

var waitForRunTool = tool{
	name: "wait_for_run", title: "Wait for a run", effect: reads,
	description: "Wait until a run finishes, stops or needs the person, and return its state, its cost and any result. " +
		"If time runs out the state is working, and you call this again. " +
		"A need of the person is returned at once the first time; a further call waits for them to act. Waiting costs nothing.",
	refine: func(arguments map[string]*jsonschema.Schema) {
		timeout := arguments["timeout_seconds"]
		timeout.Minimum, timeout.Default = new(0.0), fmt.Append(nil, usualWaitSeconds)
		arguments["result_offset"].Minimum = new(0.0)
	},
}

type waitInput struct {
	RunID          string  `json:"run_id"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty" jsonschema:"How long to wait. 0 only looks, and more than 50 counts as 50."`
	ResultOffset   int     `json:"result_offset,omitempty" jsonschema:"The next_result_offset of an earlier call, for more of a long result."`
}

func (s *server) waitForRun(ctx context.Context, c call, in waitInput) (runReport, error) {
	run, err := c.Run(ctx, in.RunID)
	if err != nil {
		return runReport{}, err
	}
	if in.TimeoutSeconds > 0 && !s.hasNews(run) {
		timeout := time.Duration(min(in.TimeoutSeconds, longestWaitSeconds) * float64(time.Second))
		if run, err = s.await(ctx, c, run, timeout); err != nil {
			return runReport{}, err
		}
	}
	report, err := s.report(ctx, c, run, in.ResultOffset)
	if err != nil {
		return runReport{}, err
	}
	if need := needOf(run); need != "" {
		s.told.Store(run.ID, need)
	} else {
		s.told.Delete(run.ID)
	}
	return report, nil
}

// await returns run as it is when it has news, or else when timeout has passed.
func (s *server) await(ctx context.Context, c call, run api.Run, timeout time.Duration) (api.Run, error) {
	waiting, stop := context.WithTimeout(ctx, timeout)
	updates := make(chan api.Run)
	var reporting sync.WaitGroup
	reporting.Go(func() { c.reportProgress(waiting, updates) })
	defer reporting.Wait()
	defer stop()
	for latest, err := range c.StreamRun(waiting, run.ID) {
		if err != nil && waiting.Err() == nil {
			return run, err
		}
		if err != nil {
			break
		}
		if run = latest; s.hasNews(run) {
			break
		}
		select {
		case updates <- run:
		case <-waiting.Done():
		}
	}
	return run, ctx.Err()
}

// hasNews reports whether a wait should end. Were a need news each time, a model
// would call in a tight loop for as long as the person took.
func (s *server) hasNews(run api.Run) bool {
	if need := needOf(run); need != "" {
		told, _ := s.told.Load(run.ID)
		return need != told
	}
	return run.Quiet
}

// needOf identifies what a run needs of a person, and is "" if that is nothing.
func needOf(run api.Run) string {
	switch state := stateOf(run); state {
	case needsApproval, needsAnswer, needsResult:
		held, _ := json.Marshal(run.PendingActions) // they were decoded from JSON
		return string(held)
	case needsBudget, paused:
		return fmt.Sprint(state, run.ConsumedMicroUSD, *cmp.Or(run.BudgetMicroUSD, new(int64)))
	default:
		return ""
	}
}

// reportProgress tells a client that asked for it of each change in updates, until ctx ends.
func (c call) reportProgress(ctx context.Context, updates <-chan api.Run) {
	note := mcp.ProgressNotificationParams{ProgressToken: c.request.Params.GetProgressToken()}
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		select {
		case run := <-updates:
			summary := progress.Summary(run)
			if summary == note.Message {
				continue
			}
			note.Message = summary
			beat.Reset(heartbeat)
		case <-beat.C:
		case <-ctx.Done():
			return
		}
		if note.Progress++; note.ProgressToken != nil {
			_ = c.request.Session.NotifyProgress(ctx, new(note)) // a client that has gone ends the call too
		}
	}
}
