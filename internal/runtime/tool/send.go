package tool

import (
	"strings"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/team"
)

func init() {
	register(builtIn{
		name: agent.ToolSendToAgent, place: 10, define: defineSend, run: sendToAgent,
		offered: func(c candidate) bool { return c.Sender.Handoffs.Mode == api.HandoffAny || len(c.Sender.Choices()) > 0 },
	})
	register(builtIn{name: agent.ToolListAgents, place: 12, offered: sends, run: listAgents})
}

func sends(c candidate) bool { return c.Sender.Handoffs.Mode != api.HandoffNone }

func defineSend(c candidate) model.Tool {
	var choices []string
	if c.Sender.Handoffs.Mode != api.HandoffAny {
		choices = c.Sender.Choices()
	}
	return definition(agent.ToolSendToAgent, "delegates", c.Sender.Delegates(), "choices", choices, "maxKey", team.MaxHandoffKeyChars)
}

func sendToAgent(in invocation) (any, error) {
	send := team.Send{Wait: true}
	decodeErr := json.Unmarshal([]byte(in.Args), &send)
	if in.Fault != nil && (decodeErr != nil || send.Agent == "") {
		return nil, in.Fault
	}
	order, err := in.runner.Router.Admit(in.tree, in.session, in.set.Sender, send)
	switch {
	case err != nil:
		return nil, err
	case in.Fault != nil:
		return nil, in.Fault
	case decodeErr != nil: // such as an integer written as 1e30
		return nil, refusal.New(refusal.InvalidArguments, "budget_micro_usd must be a plain whole number. Correct it and send again.")
	case strings.TrimSpace(send.Message) == "":
		return nil, refusal.New(refusal.InvalidArguments, "The message is blank. Send again with a brief.")
	}
	asked, err := in.askedOutcome()
	if err != nil {
		return nil, err
	} else if asked != nil && !send.Wait {
		return nil, refusal.New(refusal.InvalidArguments, "An outcome goes only with wait: true. Send again without one of the two.")
	}
	input, err := in.compose(send.Message, send.Files)
	if err != nil {
		return nil, err
	}
	return order.Place(in.tree, in.session, input, asked, in.ID)
}

func listAgents(in invocation) (any, error) {
	var args struct{ Query string }
	if err := in.decode(&args); err != nil {
		return nil, err
	}
	return in.runner.Router.List(in.tree.Tx.Reader, in.session, in.set.Sender, args.Query)
}
