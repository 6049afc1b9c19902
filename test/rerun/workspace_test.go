package rerun_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/machine/machinetest"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// newProject returns a World with an agent "fixer", and a repository with a dependency folder and a secret.
func newProject(t *testing.T, script scripted.Script, options Options) (*World, string) {
	t.Helper()
	machinetest.NeedSandbox(t)
	dir := Must(filepath.EvalSymlinks(t.TempDir()))(t)
	configure := options.Config
	options.Config = func(c *config.Config) {
		if c.Machine.WorkspaceRoots = []string{dir}; configure != nil {
			configure(c)
		}
	}
	w := New(t, script, options)
	w.Agent("fixer", WithTools("null"))
	shell(t, dir, `git init -qb trunk . && git config user.name A && git config user.email a@example.invalid && mkdir .venv && echo 1 >.venv/lib &&
		echo KEY=1 >.env && printf '.venv\n.env\n' >.gitignore && echo broken >code && git add . && git commit -qm start`)
	return w, dir
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

// running is a model that makes calls in turn, and answers with the last result. On the model "spare" it makes others.
func running(usual, spare []model.ToolCall) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		calls := usual
		if req.Model == "spare" {
			calls = spare
		}
		if step := Step(req); step < len(calls) {
			return Do(calls[step])
		}
		return Say(req.Last().Text)
	}
}

func patchOf(w *World, runID string) (patch string) {
	for _, file := range Must(w.Client.Changes(w.Ctx, runID, client.ChangeFilter{Patches: true}))(w.T).Files {
		patch += file.Patch
	}
	return patch
}

func TestARerunRepeatsTheWorkOnAScratchCopy(t *testing.T) {
	t.Parallel()
	work := []model.ToolCall{
		Bash("date +%N; exit 1"), Bash("date +%N | tee stamp; echo fixed >code; date +%N >/tmp/note"),
		scripted.Call("read", Args{"path": "stamp"}), Bash("git commit -qam fix && git log -1 --format=%H%ct; date +%N"), scripted.Call("ls", nil),
	}
	look := Bash("pwd; cat .venv/lib code; wc -l </tmp/note; git log --format=%s; git branch --show-current; git status --short; cat .env 2>/dev/null; echo new >code")
	w, dir := newProject(t, running(work, append(work[:len(work):len(work)], look)), Options{})
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir}))
	shell(t, dir, "git checkout -qb later && echo mine >code && git commit -qam mine")
	state := "git log --all --format=%H; git status --short; cat code stamp"
	before := shell(t, dir, state)
	w.Restart()

	again, reuse := rerun(w, first, api.Rerun{})
	Equal(t, "unchanged", counts(reuse), "6 reused, 0 paid")
	Equal(t, "its changes", patchOf(w, again.RunID), patchOf(w, first.RunID))
	_, reuse = rerun(w, again, api.Rerun{})
	Equal(t, "a rerun of that", counts(reuse), "6 reused, 0 paid")

	other, _ := rerun(w, first, api.Rerun{Model: "spare"})
	Equal(t, "what a new command sees", other.Result, dir+"\n1\nfixed\n1\nfix\nstart\ntrunk\n?? stamp\n[exit code 0]")
	Equal(t, "the recorded output, for another model", w.Results(other.ID, "bash")[0], w.Results(first.ID, "bash")[0])
	Equal(t, "the person's folder", shell(t, dir, state), before)
}

func TestAScratchCopyHasGitAsTheFirstRunFoundIt(t *testing.T) {
	t.Parallel()
	const state = "git diff --cached; git status --short; git stash list; git log --oneline --all --decorate --date-order"
	for name, prepare := range map[string]string{
		"staged and stashed": "git branch old && echo aside >code && git stash -q && echo staged >code && git add code && echo edited >code && touch new && git add -N new",
		"a merge under way":  "git checkout -qb side && echo a >code && git commit -qam a && git checkout -q trunk && echo b >code && git commit -qam b && ! git merge side",
		"a shallow clone":    "git commit -q --allow-empty -m more && git rev-parse HEAD >.git/shallow && echo staged >code && git add code && echo edited >code",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, dir := newProject(t, running([]model.ToolCall{Bash(state)}, []model.ToolCall{Bash(state + "; true")}), Options{})
			shell(t, dir, prepare)
			first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir}))
			shell(t, dir, "git commit -qam later && git stash clear && git branch -f old && git tag v1")

			again, _ := rerun(w, first, api.Rerun{Model: "spare"})
			fork := w.Rest(Must(w.Client.ForkSession(w.Ctx, first.ID, api.Fork{Step: new(0), Model: "spare"}))(t).ID)

			Equal(t, "what a rerun and a fork see", []string{again.Result, fork.Result}, []string{first.Result, first.Result})
		})
	}
}

func TestAScratchCopyLacksABranchThatGitHasCollected(t *testing.T) {
	t.Parallel()
	w, dir := newProject(t, running([]model.ToolCall{Bash("true")}, []model.ToolCall{Bash("git log --all --format=%s")}), Options{})
	shell(t, dir, "git branch gone $(git commit-tree -m gone HEAD:)")
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir}))
	shell(t, dir, "git branch -qD gone && git gc -q --prune=now")

	again, _ := rerun(w, first, api.Rerun{Model: "spare"})

	Equal(t, "the commits", again.Result, "start\n[exit code 0]")
}

func TestACommandRunsAgainOnceAnythingThatItCouldSeeHasChanged(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{"a file": "echo 2 >>code", "a dependency": "echo 2 >>.venv/lib", "a temporary file": "echo 2 >/tmp/x"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			look := Bash("cat code .venv/lib /tmp/x 2>/dev/null | wc -l")
			w, dir := newProject(t, running([]model.ToolCall{Bash("true"), look}, []model.ToolCall{Bash(change), look}), Options{})
			first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir}))

			again, _ := rerun(w, first, api.Rerun{Model: "spare"})

			Equal(t, "the lines", []string{first.Result[:1], again.Result[:1]}, []string{"2", "3"})
			Equal(t, "the person's dependency", shell(t, dir, "cat .venv/lib"), "1\n")
		})
	}
}

func TestACheckRunsAgainAndItsRoundsAreReused(t *testing.T) {
	t.Parallel()
	w, dir := newProject(t, Steps(Say("Nothing to do."), Do(Bash("echo fixed >code")), Say("Fixed.")), Options{})
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir, Outcome: api.Outcome{Check: "date +%N; grep fixed code && grep 1 .venv/lib"}}))

	again, reuse := rerun(w, first, api.Rerun{})
	Equal(t, "unchanged", []any{counts(reuse), again.Verdict.Status, again.Verdict.Rounds}, []any{"3 reused, 0 paid", api.VerdictChecked, 2})

	shell(t, dir, "echo 2 >.venv/lib")
	again, _ = rerun(w, first, api.Rerun{DryRun: true})
	Equal(t, "with a dependency that fails it", again.StopReason == api.StopEndTurn, false)
}

func TestWithoutSnapshotsACommandRunsAgainAndItsTimingIsNoDifference(t *testing.T) {
	t.Parallel()
	w, _ := newProject(t, running([]model.ToolCall{Bash("touch made; echo passed in 0.$(date +%N)s"), scripted.Call("ls", nil)}, nil), Options{})

	_, reuse := rerun(w, w.Run("fixer"), api.Rerun{})

	Equal(t, "unchanged", counts(reuse), "3 reused, 0 paid")
}

func TestAForkHasTheWorkspaceOfItsStep(t *testing.T) {
	t.Parallel()
	work := []model.ToolCall{Bash("echo one >code; git commit -qam one"), Bash("echo two >code; git commit -qam two")}
	look := Bash("cat code; git log -1 --format=%s")
	w, dir := newProject(t, running(work, []model.ToolCall{look, look, look}), Options{})
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir}))

	for step, want := range []string{"broken\nstart\n", "one\none\n", "two\ntwo\n"} {
		fork := w.Rest(Must(w.Client.ForkSession(w.Ctx, first.ID, api.Fork{Step: &step, Model: "spare", Message: "Look."}))(t).ID)
		Equal(t, "the files and the commit", fork.Result, want+"[exit code 0]")
	}
	Equal(t, "the person's file", shell(t, dir, "cat code"), "two\n")
}

func TestARecordingPlaysInAnotherFolderAndHasNoSecret(t *testing.T) {
	t.Parallel()
	script := func(ctx context.Context, req scripted.Request) scripted.Reply {
		_, rest, _ := strings.Cut(req.System, `the folder "`)
		folder, _, _ := strings.Cut(rest, `"`)
		return Steps(Do(Bash("echo fixed >"+folder+"/code; cat .venv/lib; echo passed in 0.$(date +%N)s")), Say("Fixed."))(ctx, req)
	}
	w, dir := newProject(t, script, Options{})
	leak := api.Overrides{System: new("Fix it with " + ProviderKey)}
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Message: "Fix it.", Workspace: dir, Recorder: api.Recorder{Record: true}}))
	file := Must(json.Marshal(Must(w.Client.Recording(w.Ctx, first.RunID))(t)))(t)
	leaky := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Overrides: leak, Workspace: dir, Recorder: api.Recorder{Record: true}}))
	Contains(t, string(Must(json.Marshal(Must(w.Client.Recording(w.Ctx, leaky.RunID))(t)))(t)), "Fix it with [LAB_KEY]")

	ci, checkout := newProject(t, nil, Options{FakeClock: true})
	shell(t, checkout, "git checkout -q --detach")
	replay := api.SessionCreate{AgentID: "fixer", Message: "Fix it.", Workspace: checkout, Recorder: api.Recorder{Replay: upload(ci, "r.json", string(file))}}
	Equal(t, "the answer", ci.Rest(ci.Start(replay)).Result, "Fixed.")
	Equal(t, "the work", shell(t, checkout, "cat code"), "fixed\n")

	shell(t, checkout, "echo 2 >.venv/lib")
	failed := ci.Rest(ci.Start(replay))
	Equal(t, "with other output", *failed.StopCode, "not_recorded")
	Contains(t, failed.Error, `- recorded: "1\n`, `+ now:      "2\n`)
	Equal(t, "the model's calls", len(ci.Model.Requests()), 0)
}

func TestARunThatRecordsSeesNoSecretFile(t *testing.T) {
	t.Parallel()
	reveal := func(c *config.Config) { c.Machine.Reveal = []string{".env"} }
	w, dir := newProject(t, running([]model.ToolCall{scripted.Call("read", Args{"path": ".env"})}, nil), Options{Config: reveal})
	create := api.SessionCreate{AgentID: "fixer", Message: "Look.", Workspace: dir}
	Contains(t, w.Rest(w.Start(create)).Result, "KEY=1")

	create.Recorder.Record = true
	recorded := w.Rest(w.Start(create))

	Contains(t, recorded.Result, "is hidden")
	_, err := w.Client.Reveal(w.Ctx, recorded.RunID, api.Reveal{Paths: []string{".env"}})
	Refused(t, err, api.CodeValidationFailed, "sees no secret file")
	create.Reveal = []string{".env"}
	_, err = w.Client.CreateSession(w.Ctx, create)
	Refused(t, err, api.CodeValidationFailed, "sees no secret file")
}
