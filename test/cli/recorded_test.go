package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/testkit/apptest"
)

// Each request must be the one that the real model got, so a change to what a coordinator
// is told fails this. The example's README says how to record it again.
func TestARealModelsConversationsReplayWithNoKey(t *testing.T) {
	t.Parallel()
	const example = "../../examples/team-or-one"
	settings := string(apptest.Must(os.ReadFile(filepath.Join(example, "cadre.yaml")))(t))
	config := filepath.Join(t.TempDir(), "cadre.yaml")
	apptest.Contains(t, settings, "max_concurrency")
	apptest.Equal(t, "writing the settings", os.WriteFile(config, []byte(strings.Replace(settings, "max_concurrency", "api_key_env: UNSET_KEY, max_concurrency", 1)), 0o600), nil)
	cmd := exec.CommandContext(t.Context(), "cadre", "eval", "orders.csv", "-f", "team", "-f", "one", "--output-schema", "total.schema.json",
		"--budget-usd", "1", "--replay", "replies.json", "Price this order. Write nothing but one <tool_call>. The last is submit_output.")
	cmd.Dir, cmd.Env, cmd.Stderr = example, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "CADRE_CONFIG=" + config}, t.Output()

	eval := apptest.Decode[api.Eval](t, string(apptest.Must(cmd.Output())(t)))

	team, one := eval.Variants[0], eval.Variants[1]
	apptest.Equal(t, "passes, and whether that is noise", []any{team.Passed, one.Passed, one.WithinNoise}, []any{7, 1, false})
}
