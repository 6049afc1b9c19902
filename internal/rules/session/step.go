// Package session decides what a session does next. Step is the only way in: it
// takes what is known and what has happened, and returns the new state and what
// must be done about it. It reads no store and no clock.
//
// The files in testdata show its behaviour, and are the place to start.
//
// A turn is a session's work from a message to a stop. A step is one model call
// with the tool calls of its reply.
package session

import (
	"slices"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/rules/team"
)

// State is all that a decision needs. Needs says which of the last three to load.
type State struct {
	Session
	// Setup is set for the inputs of the session's own worker.
	Setup Setup
	Run   Run
	// Threads are the assignments whose results the session has yet to read.
	Threads []team.Thread
	History History
}

// Setup is how a session is configured.
type Setup struct {
	// Models are the agent's, then its fallbacks.
	Models   []string
	MaxSteps int
	// Supervises is set if it has agents that it can steer.
	Supervises bool
	// Tool describes a tool by its name. It is a pure function.
	Tool func(name string) Tool
	// Attempts includes the first. OutageTimeout is how long to wait for a provider while the run gets no reply.
	Attempts                  int
	FirstDelay, OutageTimeout time.Duration
}

// Run is what a session's run allows.
type Run struct {
	Status api.RunStatus
	// Allow has the rules that approve calls in advance, and Approved the tools that a person has approved for it.
	Allow, Approved []string
	// Repeats is set for a rerun or a fork. Inherited has what was approved in its first run.
	Repeats   bool
	Inherited []string
	// FetchHosts may be read from, and DeniedHosts have been refused by a person.
	FetchHosts, DeniedHosts []string
	// Reaches reports whether commands may reach a host. It is a pure function.
	Reaches func(host string) bool
}

// Input is something that has happened to a session.
type Input interface{ apply(*step) }

// Step returns the state that follows an input, and the effects to carry out, in
// order and in the same transaction. It changes nothing that s refers to.
func Step(s State, in Input, now time.Time) (State, []Effect) {
	d := steps.Get().(*step)
	defer steps.Put(d)
	d.State, d.now, d.effects = s, now, nil
	d.Pending, d.Turn.Trail = slices.Clone(s.Pending), slices.Clone(s.Turn.Trail)
	d.Outcome.Tried = slices.Clip(s.Outcome.Tried)
	if s.Outcome.Round != nil {
		d.Outcome.Round = new(*s.Outcome.Round)
	}
	in.apply(d)
	return d.State, d.effects
}

// Facts names the parts of a State that cost a query.
type Facts struct{ Run, Threads, History bool }

// Needs returns the facts that Step will look at for an input.
func Needs(s *Session, setup Setup, in Input, now time.Time) (facts Facts) {
	switch in := in.(type) {
	case Review, Decided, HostsWanted, StartWork, CallQuoted:
		facts.Run = true
	case CallChecked:
		facts.Run = in.Asks || in.Elsewhere || len(in.Hosts) > 0
	case Woken:
		facts.Run = in.Kind == WakeReview
	case threadsReviewed:
		facts.Run, facts.Threads = true, s.parked()
	case ThreadMoved, ThreadEnded:
		facts.Threads = s.parked()
	case Next:
		facts.Threads = len(s.Pending) > 0 && len(s.PendingAt(StageWaiting)) == len(s.Pending)
	case BoardRead, AnswerChecked, GraderRead:
		facts.Threads = true
	case CallFailed:
		facts.History = s.needsHistory(setup, in.Failure.Outage, now)
	case CoolingDown:
		facts.History = s.needsHistory(setup, true, now)
	}
	facts.Threads = facts.Threads && s.Assignments > 0
	return facts
}

// steps spares the collector, since a step is 2 KiB and a team run takes over a hundred. So nothing may keep a pointer into one.
var steps = sync.Pool{New: func() any { return new(step) }}

// step is one call of Step at work.
type step struct {
	State
	now     time.Time
	effects []Effect
}

func (d *step) do(e Effect) { d.effects = append(d.effects, e) }

func (d *step) emit(data api.EventData) { d.do(Emit{Data: data}) }

// because returns a stop of a kind, for this session's run.
func (d *step) because(kind stop.Kind, args ...any) stop.Stop { return kind.In(d.RunID, args...) }
