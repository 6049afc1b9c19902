package faults

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	"github.com/cadre/cadre/internal/rules/card"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// job names one request of the workload, such as "job-7".
type job string

var (
	jobName = regexp.MustCompile(`job-\d+`)
	// A token stands for one thing that is handed over, as in "[job-7 result 2]".
	tokenPattern = regexp.MustCompile(`\[job-\d+ [\w ]+\]`)
)

func (j job) token(words ...any) string {
	return "[" + strings.TrimSpace(fmt.Sprintln(append([]any{j}, words...)...)) + "]"
}

// parts is the width of a fan-out, and the length of a chain of cards.
const parts = 3

// crew has the assignee of each card of a chain.
var crew = [parts]string{"ann", "bob", "ann"}

// hire creates the agents, on all three protocols.
func hire(c *cluster) {
	agent := func(name, modelID string, edits ...Edit) api.Agent {
		rich := func(spec *api.AgentSpec) { spec.Budget.CapMicroUSD = new(int64(startingBalance)) }
		return Must(c.client.CreateAgent(c.ctx, Spec(name, append(edits, OnModel(modelID), rich)...)))(c.t)
	}
	supervising := func(name string) Edit {
		return func(spec *api.AgentSpec) { spec.Agents = api.Definitions{Names: []string{name}} }
	}
	agent("archivist", "responses")
	agent("lead", "main", Leading(agent("reader", "messages")))
	agent("planner", "messages", Leading(agent("ann", "main"), agent("bob", "responses")), WithBoard)
	agent("scout", "main")
	agent("sorter", "responses")
	agent("builder", "messages", supervising("scout"))
	agent("boss", "responses", supervising("builder"))
	agent("operator", "main", WithTools(`{"configs": {"bash": {"permission": "ask"}}}`))
}

// newCast returns what the agents say. It follows from the conversation alone,
// so a call that is made again is answered to the same effect. Each command
// leaves a process behind it, under the name stray.
func newCast(stray string) Cast {
	return Cast{
		"lead":    playing(lead),
		"reader":  playing(func(_ job, req scripted.Request) scripted.Reply { return Say(reworded(req, "brief", "result")) }),
		"planner": playing(planner),
		"ann":     playing(crewMember),
		"bob":     playing(crewMember),
		"sorter": playing(func(_ job, req scripted.Request) scripted.Reply {
			return Do(scripted.Call("submit_output", Args{"echo": reworded(req, "item", "row")}))
		}),
		"boss":    playing(boss),
		"builder": playing(builder),
		"scout": playing(func(j job, req scripted.Request) scripted.Reply {
			return []scripted.Reply{Do(askOwner(j.token("question of scout"))), Say(j.token("result of scout"))}[min(Step(req), 1)]
		}),
		"operator": playing(func(_ job, req scripted.Request) scripted.Reply {
			if Step(req) > 0 {
				return Say("Done.")
			}
			return Do(Bash("echo ran >> " + commandLog + "; (exec -a " + stray + " sleep 600) & sleep 0.05"))
		}),
	}
}

// commandLog gains a line each time that an operator's command runs.
const commandLog = "ran.log"

func playing(part func(job, scripted.Request) scripted.Reply) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		return part(job(jobName.FindString(req.Messages[0].Text)), req)
	}
}

// reworded returns the token of one kind in a conversation's opening, as another kind.
func reworded(req scripted.Request, from, to string) string {
	for _, token := range tokenPattern.FindAllString(req.Messages[0].Text, -1) {
		if strings.Contains(token, from) {
			return strings.Replace(token, from, to, 1)
		}
	}
	return "There was no " + from + "."
}

func lead(j job, req scripted.Request) scripted.Reply {
	if Step(req) > 0 {
		return Say("Merged.")
	}
	calls := []model.ToolCall{scripted.Call("send_to_agent", Args{"agent": "archivist", "message": j.token("handoff"), "wait": false})}
	for i := range parts {
		calls = append(calls, scripted.Call("send_to_agent", Args{"agent": "reader", "message": j.token("brief", i), "files": []string{string(j) + ".txt"}}))
	}
	return Do(append(calls, Wait())...)
}

func planner(j job, req scripted.Request) scripted.Reply {
	step := Step(req)
	if step >= parts || IsDigest(req) {
		return Say("Noted.")
	}
	args := Args{"op": "create", "title": fmt.Sprint(j, " part ", step), "body": j.token("card", step), "assignee": crew[step]}
	if step > 0 {
		args["blocked_by"] = []string{CardIn(req.Last().Text)}
	}
	return Do(scripted.Call("board_write", args))
}

// crewMember moves its card to done again if that was refused, as it is when a comment comes during the call.
func crewMember(_ job, req scripted.Request) scripted.Reply {
	id, step := CardIn(req.Messages[0].Text), Step(req)
	for _, message := range req.Messages {
		if message.Role == model.ToolRole && strings.Contains(message.Text, string(card.Changed)) {
			step--
		}
	}
	return []scripted.Reply{Do(Move(id, api.CardDoing, "")), Do(Move(id, api.CardDone, reworded(req, "card", "note"))), Say("Finished.")}[min(step, 2)]
}

func boss(j job, req scripted.Request) scripted.Reply {
	switch {
	case Step(req) == 0:
		return Do(delegate("builder", j.token("task of builder")))
	case strings.Contains(req.Last().Text, j.token("question of builder")):
		return Do(answer("builder", j.token("answer for builder")))
	}
	return Say("Waiting.")
}

func builder(j job, req scripted.Request) scripted.Reply {
	switch news := req.Last().Text; {
	case Step(req) == 0:
		return Do(delegate("scout", j.token("task of scout")))
	case strings.Contains(news, j.token("question of scout")):
		return Do(askOwner(j.token("question of builder")))
	case strings.Contains(news, j.token("answer for builder")):
		return Do(answer("scout", j.token("answer for scout")))
	case strings.Contains(news, j.token("result of scout")):
		return Say(j.token("result of builder"))
	}
	return Say("Waiting.")
}

func delegate(definition, task string) model.ToolCall {
	return scripted.Call("agent_delegate", Args{"definition": definition, "task": task})
}

func askOwner(question string) model.ToolCall {
	return scripted.Call("ask_owner", Args{"question": question})
}

func answer(agent, message string) model.ToolCall {
	return scripted.Call("agent_reply", Args{"agent": agent, "message": message})
}
