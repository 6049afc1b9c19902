package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/relay"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/runtime/agentcli"
	"github.com/cadre/cadre/internal/runtime/gate"
	"github.com/cadre/cadre/internal/store"
)

// serveModel takes a CLI's request through the gate.
func (p *process) serveModel(ctx context.Context, x *relay.Exchange) {
	if !p.enter() {
		x.Response.Refuse(http.StatusUnauthorized, "This turn has ended.")
		return
	}
	defer p.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()

	call, err := p.routeRelayed(x)
	if err != nil {
		x.Response.Refuse(http.StatusForbidden, err.Error())
		return
	}
	isStep := x.Instructs(cliMark) && !p.cli.Aside(x.Header)
	if err := p.checkStart(x.Request, isStep); err != nil {
		p.stop(err)
		x.Response.Refuse(http.StatusBadRequest, err.Error())
		return
	}
	p.takeResults(ctx, x.Request, isStep)
	if isStep {
		p.asked, p.through = true, len(p.context)
	}
	// After the last reply even a summary can wait, and must not meet a cap.
	p.over = p.over || p.session.Turn.Done || isStep && p.mustYield()
	var failure *model.Error
	delivered := false
	if !p.over {
		on := p.asideOutcomes(&delivered, &failure)
		if isStep {
			on = p.stepOutcomes(&delivered, &failure)
			speaker := p.session
			call.OnText = p.speaking(&speaker)
		}
		if isStep {
			p.endStep(ctx)
		}
		err := p.call(ctx, call, on)
		if isStep {
			if _, failure := p.resumeStep(context.WithoutCancel(ctx)); failure != nil {
				p.stop(failure)
				delivered = false
			}
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			x.Response.Refuse(http.StatusBadRequest, "The call was abandoned.")
			return
		}
		delivered = p.check(err) && delivered
	}
	switch {
	case delivered:
		x.Response.Finish()
	case failure != nil && failure.Kind == model.ContextOverflow && !p.over:
		// In the words for which the CLIs look, so that they make room.
		x.Response.Refuse(http.StatusBadRequest, "prompt is too long (context_length_exceeded): "+failure.Message)
	case failure != nil && !isStep:
		x.Response.Refuse(http.StatusBadRequest, failure.Message)
	default:
		p.turnAway(ctx, x.Response, isStep)
	}
}

// checkStart catches a CLI that goes on, in silence, without a server that it
// could not reach or a conversation that it could not find.
func (p *process) checkStart(request *relay.Request, isStep bool) error {
	switch {
	case !isStep: // a summary shows that there was something to summarise
	case len(p.served) > 0 && !slices.ContainsFunc(request.Tools, func(name string) bool { return strings.HasPrefix(name, agentcli.ToolPrefix) }):
		return errNoTools
	case p.historyDue && !request.HasHistory:
		return errAmnesia
	}
	p.historyDue = false
	return nil
}

// routeRelayed allows a request only the agent's models, in the session's window.
func (p *process) routeRelayed(x *relay.Exchange) (gate.Call, error) {
	probe := p.session
	for i := range p.setup.Models {
		probe.Turn.Fallback = (p.session.Turn.Fallback + i) % len(p.setup.Models)
		call, err := p.route(p.setup, &probe)
		if err != nil || call.Model.Name != x.Model || call.Model.Provider.API != x.API {
			continue
		}
		call.Relay, call.Request.MaxOutputTokens = x, p.outputLimit(call.Model)
		if x.OutputLimit > 0 {
			call.Request.MaxOutputTokens = min(call.Request.MaxOutputTokens, x.OutputLimit)
		}
		return call, x.CheckTier(call.Tier.ServiceTier)
	}
	return gate.Call{}, fmt.Errorf("%q on this route is not a model of this agent, which has %s", text.Clip(x.Model, 100), strings.Join(p.setup.Models, ", "))
}

// mustYield reports whether what comes next is the worker's to decide, and not a step of the CLI's.
func (p *process) mustYield() bool {
	return !p.session.MayStep(p.stepLimit()) || slices.ContainsFunc(p.context[p.first:], p.untold)
}

// untold reports whether a message of this turn is a result that the CLI has not been given.
func (p *process) untold(message model.Message) bool {
	return message.Role == model.ToolRole && !p.told[message.CallID]
}

// turnAway answers a request that will not be sent. A summary gets an error,
// since the CLI would keep any reply in place of its conversation.
func (p *process) turnAway(ctx context.Context, response *relay.Response, isStep bool) {
	s, err := store.Get(ctx, p.DB, func(r *store.Reader) (*store.Session, error) { return r.Session(p.lease.SessionID) })
	switch {
	case err == nil && s.StopReason == api.StopBudgetPaused:
		response.Refuse(http.StatusPaymentRequired, s.Error)
	case isStep:
		response.Say(say("cli_turn_ended"))
	default:
		response.Refuse(http.StatusBadRequest, "Cadre is ending this turn.")
	}
}

// stepOutcomes leave a failure to the session's own retries and fallbacks,
// which need no process while they wait. Only an overflow is the CLI's to mend.
func (p *process) stepOutcomes(delivered *bool, failure **model.Error) outcomes {
	return outcomes{
		replied: func(attempt *gate.Attempt) sessions.Change {
			*delivered, p.answered = true, true
			return p.handOver(attempt)
		},
		failed: func(in session.CallFailed) sessions.Change {
			cause := in.Failure
			*failure, p.over = cause, cause.Kind != model.ContextOverflow || p.session.Turn.Overflowed
			if cause.Kind == model.BadRequest && p.resumed && !p.answered { // its history may be what is refused
				return p.telling(session.ResumeFailed{CLI: p.cli.Label, Cause: p.redact(cause.Message)})
			}
			return p.telling(in)
		},
		cooling: func() { p.over = true },
	}
}

// asideOutcomes are those of a call that is paid for, but is no part of the conversation.
func (p *process) asideOutcomes(delivered *bool, failure **model.Error) outcomes {
	return outcomes{
		replied: func(*gate.Attempt) sessions.Change {
			*delivered = true
			return nil
		},
		failed: func(in session.CallFailed) sessions.Change {
			if *failure = in.Failure; !in.Failure.Retryable() || p.ownCallsOut(&p.session) {
				return nil // the CLI, or a command of its, is told
			}
			p.over = true
			return p.telling(session.CallFailed{Failure: in.Failure})
		},
		cooling: func() { p.over = true },
	}
}

// handOver saves a reply, and leaves its calls to the CLI.
func (p *process) handOver(attempt *gate.Attempt) sessions.Change {
	reply := attempt.Reply
	sent := reply.Message.Calls
	reply.Message.Calls = slices.Clone(sent)
	for i, call := range sent {
		reply.Message.Calls[i].Name = p.nameOf(call)
	}
	p.mintIDs(reply.Message.Calls)
	p.lastCalls = reply.Message.Calls
	for i, call := range reply.Message.Calls {
		p.wireIDs[call.ID] = sent[i].ID
	}
	return func(t *sessions.Tree, s *store.Session) error {
		if err := p.addReply(t, s, session.Replied{Message: reply.Message, Truncated: reply.Truncated, ToCLI: true}); err != nil {
			return err
		}
		return p.startTiming(t, s)
	}
}

// nameOf returns the name under which a model's call is saved. A tool of the
// CLI's own must not pass for a custom tool of the same name.
func (p *process) nameOf(call model.ToolCall) string {
	if served, ok := p.served[call.Name]; ok {
		return served.Name
	}
	if p.setup.Tools.IsCustom(call.Name) {
		return p.setup.Harness + "." + call.Name
	}
	return call.Name
}

// takeResults answers the calls that the CLI carried out itself, with what its
// request says of them. By its next step, all of them have ended.
func (p *process) takeResults(ctx context.Context, request *relay.Request, isStep bool) {
	if len(p.session.PendingAt(session.StageHanded)) == 0 && p.timing == (timing{}) {
		return
	}
	err := p.update(ctx, func(t *sessions.Tree, s *store.Session) error {
		for _, call := range s.PendingAt(session.StageHanded) {
			result, found := request.Result(p.wireIDs[call.ID])
			if !found && !isStep {
				continue
			}
			if p.told[call.ID] = true; !found {
				result.Text = "[" + p.cli.Label + " did not report this result.]"
			} else if !result.IsError {
				if err := noteFilesRead(t, s, call); err != nil {
					return err
				}
			}
			if err := t.Answer(s, call, session.Output{Value: result.Text, IsError: result.IsError}); err != nil {
				return err
			}
		}
		if p.ownCallsOut(s) {
			return nil
		}
		return p.stopTiming(t, s)
	})
	if p.check(err) && !p.ownCallsOut(&p.session) {
		p.timing = timing{}
		p.watchdog.Stop()
	}
}
