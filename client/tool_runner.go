package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
)

const (
	// maxToolsAtOnce bounds the functions that one runner has at work.
	maxToolsAtOnce = 16
	// runnerDelay is the longest that a runner waits to try a lost server again.
	runnerDelay = 5 * time.Second
	// resultGrace is how long a result may take to be posted once the runner is told to stop.
	resultGrace = 5 * time.Second
	// maxErrorBytes keeps an error's text within what the server takes.
	maxErrorBytes = 32 << 10
	// maxRemembered bounds the calls that a runner knows beside those that it works on.
	maxRemembered = 4096

	// cutShort is the result of a call whose function was stopped, if the same runner meets it again.
	cutShort = "The tool was stopped, and may have done part of its work."
)

// ToolFunc carries out a call to a custom tool, whose Args fit the tool's schema.
// The model reads the output: a string as it is, and any other value as JSON. An
// error or a panic reaches it as a failed call. ctx ends if the call stops waiting.
type ToolFunc func(ctx context.Context, call api.PendingAction) (output any, err error)

// ToolRunner answers calls to custom tools with local functions. It is safe for
// concurrent use, and runs up to 16 functions at once.
//
// One runner remembers its last 4,096 calls, and runs none of them twice. Two
// runners may, and so may a program that is started again before its result was
// posted: where that matters, have the function remember the call's ToolCallID,
// which no other call has.
type ToolRunner struct {
	client *Client
	// patient never gives up on a server that is away or failing.
	patient *Client
	tools   map[string]ToolFunc
	slots   chan struct{}
	memory  *callMemory
}

// NewToolRunner returns a runner of tools, by name. It leaves the calls to any
// other tool for somebody else.
func (c *Client) NewToolRunner(tools map[string]ToolFunc) *ToolRunner {
	patient := *c
	patient.retries, patient.maxDelay, patient.outlastsFaults = math.MaxInt, runnerDelay, true
	return &ToolRunner{
		client: c, patient: &patient, tools: maps.Clone(tools),
		slots: make(chan struct{}, maxToolsAtOnce), memory: newCallMemory(maxRemembered),
	}
}

// Run answers the calls of every session of a run, those that already wait
// included. It returns the run once that is quiet and has none left for this
// runner; its StopReason says whether it has finished or needs something else.
// id may also be that of any of the run's sessions.
//
// Once it has reached the server, Run outlasts any outage until ctx ends. It
// returns only when its functions have.
func (r *ToolRunner) Run(ctx context.Context, id string) (api.Run, error) {
	return r.follow(ctx, id, func(run api.Run) bool { return run.Quiet })
}

// Serve is Run for a run that people approve, answer or continue. It goes on
// until ctx ends, or returns nil once the run is cancelled.
func (r *ToolRunner) Serve(ctx context.Context, id string) error {
	_, err := r.follow(ctx, id, func(run api.Run) bool { return run.Quiet && run.Status == api.RunCancelled })
	return err
}

// follow works from whole states of the run, not from events, so a broken stream can hide no call.
func (r *ToolRunner) follow(ctx context.Context, id string, over func(api.Run) bool) (api.Run, error) {
	if _, err := r.client.Run(ctx, id); err != nil { // a wrong address is not worth waiting for
		return api.Run{}, err
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	taken := map[string]context.CancelFunc{}
	for run, err := range r.patient.StreamRun(ctx, id) {
		if err != nil {
			fail(err)
			break
		}
		waiting := slices.DeleteFunc(slices.Clone(run.PendingActions), func(action api.PendingAction) bool {
			return action.Kind != api.PendingCustomTool || r.tools[action.Name] == nil
		})
		abandonAllBut(taken, waiting)
		halted := run.Status == api.RunPaused || run.Status == api.RunCancelled
		if over(run) && (len(waiting) == 0 || halted && len(taken) == 0) {
			return run, nil
		}
		for _, action := range waiting {
			if halted || taken[action.ToolCallID] != nil {
				continue
			}
			callCtx, abandon := context.WithCancel(ctx)
			taken[action.ToolCallID] = abandon
			workers.Go(func() {
				defer abandon()
				if err := r.answer(callCtx, action); err != nil && callCtx.Err() == nil {
					fail(fmt.Errorf("post the result of %s: %w", action.Name, err))
				}
			})
		}
	}
	return api.Run{}, context.Cause(ctx)
}

// abandonAllBut ends the work on the calls that no longer wait.
func abandonAllBut(taken map[string]context.CancelFunc, waiting []api.PendingAction) {
	waits := make(map[string]bool, len(waiting))
	for _, action := range waiting {
		waits[action.ToolCallID] = true
	}
	for callID, abandon := range taken {
		if !waits[callID] {
			abandon()
			delete(taken, callID)
		}
	}
}

// answer runs a call's function, unless this runner already has, and posts the result.
func (r *ToolRunner) answer(ctx context.Context, action api.PendingAction) error {
	call := r.memory.hold(action.ToolCallID)
	defer r.memory.release(call)
	if err := acquire(ctx, call.turn); err != nil {
		return err
	}
	defer func() { <-call.turn }()
	if call.settled {
		return nil
	}
	if call.result == nil {
		if err := acquire(ctx, r.slots); err != nil {
			return err
		}
		call.result = new(invoke(ctx, r.tools[action.Name], action))
		<-r.slots
		if call.result.IsError && ctx.Err() != nil {
			// It was cut short, which is no verdict: another runner may take the call.
			call.result = new(failure(action.ToolCallID, cutShort))
			return ctx.Err()
		}
	}
	if err := r.post(ctx, action.SessionID, *call.result); err != nil {
		return err
	}
	call.result, call.settled = nil, true
	return nil
}

func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func invoke(ctx context.Context, tool ToolFunc, action api.PendingAction) (result api.ToolResult) {
	defer func() {
		if cause := recover(); cause != nil {
			result = failure(action.ToolCallID, fmt.Sprint("panic: ", cause))
		}
	}()
	output, err := tool(ctx, action)
	if err != nil {
		return failure(action.ToolCallID, err.Error())
	}
	encoded, err := marshalPlainly(output)
	if err != nil {
		return failure(action.ToolCallID, "The tool ran, but its output is not JSON: "+err.Error())
	}
	return api.ToolResult{ToolCallID: action.ToolCallID, Output: encoded}
}

func failure(callID, message string) api.ToolResult {
	encoded, _ := json.Marshal(message[:min(len(message), maxErrorBytes)]) // any string can be
	return api.ToolResult{ToolCallID: callID, Output: encoded, IsError: true}
}

// post returns nil once the call needs nothing more of this runner.
func (r *ToolRunner) post(ctx context.Context, sessionID string, result api.ToolResult) error {
	// The caller's idempotency key, if any, was meant for one request of its own.
	lasting, cancel := context.WithCancel(WithIdempotency(context.WithoutCancel(ctx), nil))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(resultGrace, cancel) })()

	_, err := r.patient.SubmitToolResult(lasting, sessionID, result)
	if refusedAs(err, api.CodeTooLarge, api.CodeValidationFailed) {
		_, err = r.patient.SubmitToolResult(lasting, sessionID, failure(result.ToolCallID, "The tool ran, but its output was refused: "+err.Error()))
	}
	if refusedAs(err, api.CodeStateConflict, api.CodeSessionTerminal) { // answered elsewhere, or withdrawn
		return nil
	}
	return err
}

func refusedAs(err error, codes ...api.ErrorCode) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}
