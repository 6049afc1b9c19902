package session

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/rules/team"
)

// Delegated says that the session has given a thread an assignment.
type Delegated struct {
	ThreadID, AgentID string
	// Member is the name by which it addressed the thread. Task is a hash of a supervised agent's brief.
	Member, ToolCallID, Task string
	Grader                   bool
}

func (in Delegated) apply(d *step) {
	d.Assignments++
	d.do(Assign{Ordinal: d.Assignments, Delegated: in})
	d.emit(api.ThreadCreated{ThreadID: in.ThreadID, AgentID: in.AgentID, Member: in.Member, ToolCallID: in.ToolCallID})
	if in.Grader {
		d.Outcome.Round.GraderID, d.Outcome.Round.Assignment = in.ThreadID, d.Assignments
	}
	if d.StopReason == api.StopEndTurn { // a person has continued a thread, so the answer lacks its result
		d.EndedAt, d.Wait = time.Time{}, &team.Wait{}
	}
}

// Reassigned restarts a thread that has given a result, and has a new assignment.
type Reassigned struct {
	// Message is nil if it only goes on from where it stopped.
	Message *Message
}

func (in Reassigned) apply(d *step) {
	d.LastReply, d.Turn = 0, Turn{} // which belong to the last result
	if in.Message != nil {
		if d.post(*in.Message); in.Message.From == "" {
			d.ResumedAt = d.now
		}
	}
	d.enqueue()
}

// ThreadMoved says that a thread has stopped short of a result, gone back to work, or fallen silent.
type ThreadMoved struct{}

func (ThreadMoved) apply(d *step) {
	if d.parked() {
		d.followThreads()
	}
}

// ThreadEnded says that an assignment has its result.
type ThreadEnded struct {
	Event   api.EventData
	Quietly bool
}

func (in ThreadEnded) apply(d *step) {
	if d.emit(in.Event); d.parked() && !in.Quietly {
		d.followThreads()
	}
}

// ThreadStalled gives the stop of a thread that holds its owner up. The owner reports that as its own.
type ThreadStalled struct{ Stop stop.Stop }

func (in ThreadStalled) apply(d *step) {
	if in.Stop != d.Stop() {
		d.suspend(in.Stop)
	}
}

func (s *Session) parked() bool { return s.Wait != nil && !s.AtWork() && !s.Ended() }

// AwaitsAll reports whether the session is parked until its last thread has ended.
// State.Threads then needs none that has ended, and any one that is at work can stand for all.
func (s *Session) AwaitsAll() bool {
	return s.parked() && s.StopReason == api.StopAwaitingDelegation && !s.Wait.Any && len(s.Wait.Agents) == 0
}

func (d *step) tellOwner() {
	if d.IsThread() {
		d.do(Tell{SessionID: d.ParentID, Input: ThreadMoved{}})
	}
}

func (d *step) tellThreads(in Input) {
	if d.Assignments > 0 {
		d.do(TellThreads{Input: in})
	}
}

// NextResult is a wait for whichever thread ends first, or in a rerun for those that then did.
func (s *Session) NextResult() team.Wait {
	if len(s.Expected) == 0 {
		return team.Wait{Any: true}
	}
	return team.Wait{Any: true, First: s.Expected[0]}
}

// park frees the worker until a wait is over.
func (d *step) park(wait team.Wait) {
	d.Wait = &wait
	d.followThreads()
}

// followThreads derives a parked session's state from its threads.
func (d *step) followThreads() {
	switch thread, stalled := d.Wait.Stalled(d.Threads); {
	case d.Wait.Over(d.Threads):
		d.enqueue()
	case stalled:
		d.do(ReadThreadStop{ThreadID: thread.SessionID})
	case d.StopReason != api.StopAwaitingDelegation:
		d.suspend(d.because(stop.Threads))
	}
}

// BoardRead is the state of the board on which a wait_for_agents waits.
type BoardRead struct {
	// Unfinished counts the run's cards that others have yet to finish.
	Unfinished int
	HasNews    bool
}

func (in BoardRead) apply(d *step) { d.checkWait(&in) }

// checkWait answers the first wait_for_agents if it is over, and else parks the session.
func (d *step) checkWait(board *BoardRead) {
	call := d.PendingAt(StageWaiting)[0]
	var args struct {
		Agents      []string
		Mode        string
		WakeOnBoard bool `json:"wake_on_board"`
	}
	_ = json.Unmarshal([]byte(call.Args), &args) // they have passed their schema
	onBoard := args.WakeOnBoard && d.BoardID != ""
	if onBoard && board == nil {
		d.do(ReadBoard{})
		return
	}
	board = cmp.Or(board, &BoardRead{})
	wait := team.Wait{Agents: args.Agents, Any: args.Mode == "any", Cards: board.Unfinished}
	if wait.Any {
		wait.First = d.NextResult().First
	}
	if wait.Over(d.Threads) || board.HasNews || d.HasInput() {
		d.collect(wait, call.ID, onBoard)
	} else if d.park(wait); onBoard {
		d.do(WatchBoard{})
	}
}

func (d *step) collect(wait team.Wait, callID string, board bool) {
	resolved, open := wait.Split(d.Threads)
	c := Collect{
		CallID: callID, Board: board, Outstanding: len(d.Threads) - len(resolved) + wait.Cards,
		Any: wait.Any, Early: !wait.Over(d.Threads), Empty: len(resolved)+len(open)+wait.Cards == 0,
	}
	for _, thread := range resolved {
		c.Ordinals = append(c.Ordinals, thread.Ordinal)
	}
	d.do(c)
}

// Collected has what a Collect asked for. The model reads each result this once.
type Collected struct {
	For     Collect
	Results []team.Result
	Cards   []any
}

// notParked answers a wait that has nothing to wait for.
type notParked struct {
	Parked      bool `json:"parked"`
	Outstanding int  `json:"outstanding"`
	// Message is set when the wait named none of the threads that are out.
	Message string `json:"message,omitempty"`
}

func (in Collected) apply(d *step) {
	delivery := team.Delivery{Results: append([]team.Result{}, in.Results...), Cards: in.Cards, Outstanding: in.For.Outstanding}
	switch {
	case in.For.CallID == "":
		d.StructuredOutput = nil // it was given without these results
		d.sendBack(say("threads_finished") + "\n" + string(plainjson.Of(delivery)))
		return
	case len(in.Cards) > 0:
		delivery.WokenBy = "board"
	case in.For.Empty:
		answer := notParked{Outstanding: in.For.Outstanding}
		if answer.Outstanding > 0 {
			answer.Message = say("no_such_thread")
		}
		d.answer(in.For.CallID, Output{Value: answer, Whole: true})
		return
	case in.For.Early:
		delivery.WokenBy = "message"
	}
	d.Turn.Done = false // whatever else the reply did, the model has yet to read this
	d.answer(in.For.CallID, Output{Value: delivery, Whole: true})
}

// Result returns what a thread that has ended gives its owner, and the event that tells the owner so.
func (s *Session) Result(member, toolCallID, lastWords string) (team.Result, api.EventData) {
	result := team.Result{
		Agent: member, SessionID: s.ID, ToolCallID: toolCallID,
		Status: team.Completed, StopReason: s.StopReason, StopCode: s.StopCode, Verdict: s.Verdict().Brief(), Work: s.Turn.Published,
	}
	switch {
	case s.StopReason == api.StopOutcomeUnmet:
		result.Status, result.Verdict = team.Failed, s.Verdict()
		result.Error = s.Error + "\nIts answer, which did not pass: " + cmp.Or(string(s.StructuredOutput), lastWords)
	case s.StopReason != api.StopEndTurn:
		result.Status, result.Error = team.Failed, s.Error
		if partial := cmp.Or(s.Turn.Partial, lastWords); partial != "" {
			result.Error += "\nPartial output: " + partial
		}
	case s.StructuredOutput != nil:
		result.StructuredOutput = s.StructuredOutput
	default:
		result.Text = lastWords
	}
	if s.Status == api.StatusFailed {
		return result, api.ThreadTerminated{ThreadID: s.ID, Member: member, Error: s.Error}
	}
	return result, api.ThreadIdle{ThreadID: s.ID, Member: member, Status: result.Status, StopReason: s.StopReason}
}
