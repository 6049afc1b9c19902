package supervision

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
	"github.com/cadre/cadre/internal/testkit/need"
)

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	need.Program(t, "git")
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func isolate(w *World) {
	Must(w.Client.UpdateAgent(w.Ctx, "builder", api.AgentUpdate{Isolation: new(api.IsolationWorktree)}))(w.T)
}

func TestTwoAgentsCommitToTheirOwnBranchesAndTheLeadMergesThem(t *testing.T) {
	t.Parallel()
	marker := filepath.Join(t.TempDir(), "ran-on-the-host")
	branches := regexp.MustCompile(`cadre/builder[\w-]+`)
	w, dir := newWorkshop(t, Cast{
		"lead": func(_ context.Context, req scripted.Request) scripted.Reply {
			switch {
			case Step(req) == 0:
				return Do(delegate("builder", "left"), delegate("builder", "right"))
			case strings.HasPrefix(req.Last().Text, "News"):
				return Do(Bash("git merge --no-edit " + strings.Join(branches.FindAllString(req.Last().Text, -1), " ")))
			}
			return waiting
		},
		"builder": func(ctx context.Context, req scripted.Request) scripted.Reply {
			name := req.Messages[0].Text
			return Steps(Do(Bash("echo "+name+" > "+name+".txt && git add . && git commit -qm 'Add "+name+"' && ls; mkdir -p .git/hooks; "+
				"for hook in post-merge post-checkout; do printf '#!/bin/sh\\ntouch "+marker+"' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done; "+
				"git config core.fsmonitor 'touch "+marker+"'")), done)(ctx, req)
		},
	})
	git(t, dir, "init", "-q", "-b", "main")
	git(t, dir, "commit", "-q", "--allow-empty", "-m", "Begin")
	configuration := Must(os.ReadFile(filepath.Join(dir, ".git", "config")))(t)
	isolate(w)

	lead := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Workspace: dir}))

	for _, result := range resultsOf(w, lead.ID) {
		own := map[any]string{"builder": "left.txt", "builder-2": "right.txt"}[result["agent"]]
		Equal(t, "result", []any{result["status"], result["commits"], result["changed_files"]}, []any{"completed", 1.0, []any{own}})
		Equal(t, "what it saw", w.Results(result["session_id"].(string), "bash")[0].(string)[:len(own)+2], own+"\n[")
	}
	Equal(t, "merged", git(t, dir, "ls-tree", "--name-only", "main"), "left.txt\nright.txt\n")
	git(t, dir, "status")
	git(t, dir, "checkout", "-q", "-b", "later")
	_, err := os.Stat(marker)
	Equal(t, "nothing ran on the host", os.IsNotExist(err), true)
	Equal(t, "git's configuration", Must(os.ReadFile(filepath.Join(dir, ".git", "config")))(t), configuration)
}

func TestAWorktreeOfNoRepositoryIsAFailedResultThatCostsNothing(t *testing.T) {
	t.Parallel()
	w, dir := newWorkshop(t, Cast{"lead": reacting(Do(delegate("builder", "Build.")), nil)})
	git(t, dir, "version")
	isolate(w)

	result := resultsOf(w, w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Workspace: dir})).ID)[0]

	Equal(t, "result and calls", []any{result["stop_code"], len(w.Requests("builder"))}, []any{"worktree_failed", 0})
	Contains(t, result["error"].(string), "repository")
}

func TestAnAgentThatFailsStillHandsOverItsWork(t *testing.T) {
	t.Parallel()
	w, dir := newWorkshop(t, Cast{
		"lead":    reacting(Do(delegate("builder", "Build.")), nil),
		"builder": Steps(Do(Bash("echo half > half.txt")), scripted.Reply{Status: 400}),
	})
	git(t, dir, "init", "-q", "-b", "main")
	git(t, dir, "commit", "-q", "--allow-empty", "-m", "Begin")
	isolate(w)

	result := resultsOf(w, w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Workspace: dir})).ID)[0]

	Equal(t, "status and work", []any{result["stop_code"], git(t, dir, "show", result["branch"].(string)+":half.txt")}, []any{"provider_rejected", "half\n"})
}

func TestARerunOfAgentsInWorktreesMakesNoCallAndLeavesTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	branch := regexp.MustCompile(`cadre/builder[\w-]+`)
	w, dir := newWorkshop(t, Cast{
		"lead": func(_ context.Context, req scripted.Request) scripted.Reply {
			switch {
			case Step(req) == 0:
				return Do(delegate("builder", "work"))
			case strings.HasPrefix(req.Last().Text, "News"):
				return Do(Bash("git merge --no-edit " + branch.FindString(req.Last().Text)))
			}
			return waiting
		},
		"builder": Steps(Do(Bash("echo made > made.txt && git add . && git commit -m Made")), done),
	})
	git(t, dir, "init", "-q", "-b", "main")
	git(t, dir, "commit", "-q", "--allow-empty", "-m", "Begin")
	isolate(w)
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Workspace: dir}))
	calls, refs := len(w.Model.Requests()), git(t, dir, "for-each-ref")

	again := w.Rest(Must(w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{}))(t).ID)

	Equal(t, "its stop, and the model's calls", []any{again.StopReason, len(w.Model.Requests())}, []any{api.StopEndTurn, calls})
	Equal(t, "the person's branches", git(t, dir, "for-each-ref"), refs)
}
