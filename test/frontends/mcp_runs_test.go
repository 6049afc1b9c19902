package frontends

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/provider/scripted"
	"github.com/cadre/cadre/internal/reach/mcpclient/mcptest"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

var delegating = Steps(Do(Send("reader", "Read it."), Wait()), Say("Merged."), Say("Followed up."))

func TestMCPRunsATeamFromStartToFollowUp(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	w := New(t, Cast{"lead": delegating, "reader": door.Before(Steps(Say("Read.")))}.Script, Options{})
	w.Agent("lead", Leading(w.Agent("reader")))
	e := remote(t, w.URL).editor()

	Equal(t, "agents", e.call("list_agents", nil)["agents"], any([]any{
		Args{"name": "lead", "model": "main", "members": []any{"reader"}, "max_budget_usd": 10.0},
		Args{"name": "reader", "model": "main", "max_budget_usd": 10.0},
	}))
	id := e.start(Args{"agent": "lead", "task": "Review.", "budget_usd": 0.29})
	Equal(t, "cap", *runOf(w, id).BudgetMicroUSD, 290_000)
	w.Arrive(door, 1)
	Equal(t, "state when time runs out", e.call("wait_for_run", Args{"run_id": id, "timeout_seconds": 0.05})["state"], "working")

	waiting := e.begin("wait_for_run", Args{"run_id": id, "timeout_seconds": 1e300})
	Contains(t, receive(t, "progress", e.progress).Message, "0 of 2 done", "of $0.29", "reader: working")
	door.Open()
	report := e.typed(receive(t, "the result", waiting))
	Equal(t, "report", []any{report["state"], report["result"], report["spent_usd"]}, []any{"finished", "Merged.", float64(runOf(w, id).ConsumedMicroUSD) / 1e6})

	for _, repeated := range []bool{false, true} {
		Equal(t, "repeated", e.call("send_message", Args{"run_id": id, "message": "And then?"})["repeated"], any(repeated))
		Equal(t, "result", e.await(id, "finished")["result"], "Followed up.")
	}
}

func TestMCPSaysWhichToolsChangeThings(t *testing.T) {
	t.Parallel()
	found := map[string]string{}
	for _, tool := range All(t, newUser(t).editor().Tools(t.Context(), nil)) {
		found[tool.Name] = fmt.Sprintf("read only %t, typed %t", tool.Annotations.ReadOnlyHint, tool.OutputSchema != nil)
	}
	const reads, writes = "read only true, typed true", "read only false, typed true"
	Equal(t, "tools", found, map[string]string{
		"list_agents": reads, "wait_for_run": reads, "read_board": reads,
		"start_run": writes, "send_message": writes, "cancel_run": writes, "add_card": writes, "update_card": writes,
	})
}

func TestMCPRetriedStartIsOneRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	w := New(t, Cast{}.Script, Options{Config: func(c *config.Config) { c.Machine.WorkspaceRoots = []string{u.dir} }})
	w.Agent("solo")
	u.env = remote(t, w.URL).env
	u.write("docs/a.txt", "the first lease")
	u.write("docs/.hidden.txt", "a secret")
	args := Args{"agent": "solo", "task": "Review.", "files": []string{"docs/*.txt", filepath.Join(u.dir, "docs/a.txt")}}

	first, second := u.editor("--workspace", "."), u.editor("--workspace", ".")
	racing := first.begin("start_run", args)
	id := second.start(args)
	Equal(t, "run", first.typed(receive(t, "the start", racing))["run_id"], any(id))
	again := first.call("start_run", args)
	Equal(t, "repeat", []any{again["run_id"], again["repeated"]}, []any{id, true})

	u.write("docs/a.txt", "the second lease")
	first.refused("start_run", args, "have changed", "request_id")
	w.Settle()
	Equal(t, "runs", len(w.Sessions("solo")), 1)
	brief := w.Requests("solo")[0].Last().Text
	Equal(t, "documents", []int{strings.Count(brief, "the first lease"), strings.Count(brief, "a secret")}, []int{1, 0})

	args["request_id"] = "once more"
	first.await(first.start(args), "finished")
	Equal(t, "runs", len(w.Sessions("solo")), 2)
}

func TestMCPRefusesBadInputAndStartsNothing(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{}.Script, Options{})
	w.Agent("solo")
	u, outside := remote(t, w.URL), newUser(t)
	outside.write("private.txt", "private")
	u.write("big.txt", strings.Repeat("x", 128<<10+1))
	check(t, os.Symlink(filepath.Join(outside.dir, "private.txt"), filepath.Join(u.dir, "link.txt")))
	plain, mounted := u.editor(), u.editor("--workspace", u.dir)

	plain.refused("start_run", Args{"task": "Go."}, "agent is missing")
	plain.refused("start_run", Args{"agent": "sola", "task": "Go."}, "sola")
	plain.refused("start_run", Args{"agent": "solo", "task": " "}, "task is empty")
	plain.refused("start_run", Args{"agent": "solo", "task": "Go.", "budget_usd": 0}, "budget_usd")
	plain.refused("start_run", Args{"agent": "solo", "task": "Go.", "budget_usd": 1e-9}, "budget_usd")
	plain.refused("start_run", Args{"agent": "solo", "task": "Go.", "allow": []string{"bash"}}, "allow")
	plain.refused("start_run", Args{"agent": "solo", "task": "Go.", "files": []string{"big.txt"}}, "no workspace")
	plain.refused("wait_for_run", Args{"run_id": "run_nothing"}, "there is no run")
	u.write("conf/prod.env", "KEY=1")
	for file, why := range map[string]string{
		filepath.Join(outside.dir, "private.txt"): "outside the workspace", "../private.txt": "outside the workspace",
		"link.txt": "escapes", "big.txt": "over 128 KiB", "*.pdf": "no file", "conf/*": "no file", ".": "not a file",
	} {
		mounted.refused("start_run", Args{"agent": "solo", "task": "Go.", "files": []string{file}}, why)
	}
	Equal(t, "runs", len(w.Sessions("solo")), 0)

	_, complaint := u.cadre(2, "mcp", "--workspace", "/")
	Contains(t, complaint, "root of the file system")
}

func TestMCPPagesALongResultAndNamesWhatIsMissingFromIt(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("né ", 10_000) + "end"
	w := New(t, Cast{
		"lead":   Steps(Do(Send("reader", "Read it."), Wait()), scripted.Reply{Text: long, Usage: &api.TokenUsage{Input: 1, Output: 1}}),
		"reader": Steps(scripted.Reply{Status: 400, Error: "will not read that"}),
	}.Script, Options{})
	w.Agent("lead", Leading(w.Agent("reader")))
	e := remote(t, w.URL).editor()
	id := e.start(Args{"agent": "lead", "task": "Review."})
	first := e.await(id, "finished")
	rest := e.call("wait_for_run", Args{"run_id": id, "result_offset": first["next_result_offset"]})
	Equal(t, "result", fmt.Sprint(first["result"])+fmt.Sprint(rest["result"]), long)
	Equal(t, "more", rest["next_result_offset"], nil)
	Contains(t, fmt.Sprint(first["warnings"]), "reader", "will not read that")
}

func TestMCPStartsTheLeadOfItsWorkspace(t *testing.T) {
	t.Parallel()
	u, lab := local(t, nil)
	u.write("project/.cadre/agents/auditor.md", "---\ndescription: Checks the books.\n---\nYou audit.\n")
	e := u.editor("--workspace", "project", "--model", "main")
	id := e.start(Args{"task": "Audit."})
	Equal(t, "cap", e.await(id, "finished")["budget_usd"], 5.0)
	Contains(t, lab.Requests()[0].System, "Checks the books.")
	Equal(t, "repeat", e.start(Args{"task": "Audit."}), id)
}

func TestMCPWorksABoard(t *testing.T) {
	t.Parallel()
	stuckUnlessTold := func(ctx context.Context, req scripted.Request) scripted.Reply {
		if strings.Contains(req.Messages[0].Text, "The tag is v2.") {
			return Finishing(ctx, req)
		}
		return Steps(Do(Move(CardIn(req.Messages[0].Text), api.CardBlocked, "Which tag?")), Say("Stuck."))(ctx, req)
	}
	w := New(t, Cast{"writer": stuckUnlessTold, "boss": Steps(Say("Reviewed."))}.Script, Options{})
	w.Agent("boss", Leading(w.Agent("writer")), WithBoard)
	e := remote(t, w.URL).editor()
	add := Args{"board": "boss", "title": "Notes", "body": "Write them.", "assignee": "writer"}
	id := e.call("add_card", add)["card"].(Args)["id"]
	w.Settle()
	again := e.call("add_card", add)
	Equal(t, "repeat", []any{again["repeated"], again["card"].(Args)["id"], again["card"].(Args)["status"]}, []any{true, id, "blocked"})
	blocked := e.call("read_board", Args{"board": "boss", "status": "blocked"})
	Equal(t, "counts", blocked["counts"], any(Args{"todo": 0.0, "doing": 0.0, "blocked": 1.0, "done": 0.0, "cancelled": 0.0}))
	Equal(t, "note", blocked["cards"].([]any)[0].(Args)["note"], "Which tag?")

	e.refused("update_card", Args{"card_id": id}, "nothing to change")
	e.refused("update_card", Args{"card_id": id, "status": "finished"}, "status")
	e.refused("read_board", nil, "give board or card_id")
	e.call("update_card", Args{"card_id": id, "comment": "The tag is v2.", "status": "todo"})
	w.Settle()
	card := e.call("read_board", Args{"card_id": id})["cards"].([]any)[0].(Args)
	Equal(t, "card", []any{card["status"], card["body"]}, []any{"done", "Write them."})
	Contains(t, fmt.Sprint(card["comments"]), "The tag is v2.")
	Equal(t, "the digest's answer", e.await(card["run_id"].(string), "finished")["result"], "Reviewed.")
}

// The TypeScript SDK, which most editors use, speaks an older revision of the
// protocol than Go's, and checks each result against its schema.
func TestMCPServesTheTypeScriptClient(t *testing.T) {
	t.Parallel()
	node := mcptest.Everything(t)[0]
	u, _ := local(t, Cast{"lead": delegating})
	out, err := u.command(node, Must(filepath.Abs("../mcp/client.mjs"))(t)).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("%v\n%s", err, exit.Stderr)
	}
	Equal(t, "output", string(Must(out, err)(t)), "8 tools\nlead reader\nfinished Merged.\n")
}
