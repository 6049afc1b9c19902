//go:build realprojects

package projects

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// fingerprint lists each file with its mode and a hash, but for dependencies and what builds and tests write.
const fingerprint = `find . \( -name .git -o -name .venv -o -name node_modules -o -name target -o -name __pycache__ -o -name .pytest_cache \) -prune ` +
	`-o -type f -printf '%m ' -exec sha256sum {} \; | sort; git rev-parse HEAD; git status --short`

var runID = regexp.MustCompile(`run_\w{26}`)

func TestMendDiffUndoAndRerun(t *testing.T) {
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			dir := p.checkout(t)
			p.breakLine(t, dir)
			before := shell(t, dir, fingerprint)
			test := Do(Bash(p.test + "; echo \"status $?\""))
			mend := Do(scripted.Call("edit", Args{"path": p.file, "old_text": p.wrong, "new_text": p.right}))
			cadre, lab := newUser(t, dir, Steps(test, mend, test, Say("Mended.")))

			said := cadre("run", "Fix the failing test.")
			requests := lab.Requests()
			failing, passing := requests[1].Last().Text, requests[3].Last().Text
			if strings.Contains(failing, "status 0") || !strings.Contains(passing, "status 0") {
				t.Fatalf("the tests should fail and then pass, but gave:\n%s\n\nand then:\n%s", failing, passing)
			}
			Contains(t, cadre("diff", "--human"), p.file, p.wrong, p.right)
			cadre("undo")

			Contains(t, cadre("rerun", runID.FindString(said), "--human"), "Reused 4 calls, paid for 0")
			Equal(t, "the model's calls after an unchanged rerun", len(lab.Requests()), len(requests))
			Contains(t, cadre("diff", "--human"), p.file, p.wrong, p.right)
			Equal(t, "the folder after the undo and the rerun", shell(t, dir, fingerprint), before)
		})
	}
}

// BenchmarkSecondRun takes turns between the host and a new run. A run's time is all
// that passes between two model calls, so it counts the sandbox's start and the snapshot.
func BenchmarkSecondRun(b *testing.B) {
	for _, p := range projects {
		b.Run(p.name, func(b *testing.B) {
			dir, calls := p.checkout(b), make(chan time.Time, 2)
			steps := Steps(Do(Bash(p.test+" && echo passed")), Say("Done."))
			cadre, _ := newUser(b, dir, func(ctx context.Context, req scripted.Request) scripted.Reply {
				calls <- time.Now()
				if output := req.Last().Text; Step(req) > 0 && !strings.Contains(output, "\npassed") {
					b.Errorf("the tests failed:\n%s", output)
				}
				return steps(ctx, req)
			})
			inSandbox := func() time.Duration {
				cadre("run", "Run the tests.")
				began := <-calls
				return (<-calls).Sub(began)
			}
			first := inSandbox()
			var host, sandbox time.Duration
			for b.Loop() {
				began := time.Now()
				shell(b, dir, p.test)
				host += time.Since(began)
				sandbox += inSandbox()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(first.Seconds(), "s/first")
			b.ReportMetric(host.Seconds()/float64(b.N), "s/host")
			b.ReportMetric(sandbox.Seconds()/float64(b.N), "s/second")
			b.ReportMetric(float64(sandbox)/float64(host), "x-host")
		})
	}
}

const config = `
providers:
  lab: {api: openai-chat, base_url: "%s/v1", api_key_env: ""}
models:
  main: {provider: lab, input_usd_per_mtok: 1, output_usd_per_mtok: 3, max_output_tokens: 2000}
`

// newUser returns the command as it runs in dir with this person's toolchains, and no setting but the model.
func newUser(t testing.TB, dir string, script scripted.Script) (cadre func(args ...string) string, lab *scripted.Server) {
	lab, own := scripted.New(script), t.TempDir()
	provider := httptest.NewServer(lab)
	t.Cleanup(provider.Close)
	write(t, filepath.Join(own, "cadre.yaml"), fmt.Sprintf(config, provider.URL))
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "XDG_CONFIG_HOME=" + own,
		"CADRE_DATA=" + filepath.Join(own, "data"), "CADRE_CONFIG=" + filepath.Join(own, "cadre.yaml"), "CADRE_MODEL=main",
	}
	return func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "cadre", args...)
		cmd.Dir, cmd.Env = dir, env
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("cadre %s: %v\n%s", args[0], err, output)
		}
		return string(output)
	}, lab
}
