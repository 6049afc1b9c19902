//go:build realmodel

// Package realmodel_test runs the licence team on a real model. The script
// "run" supplies the server; without it, the trial is skipped.
package realmodel_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model/scripted"
	"github.com/cadre/cadre/internal/schema"
)

var (
	binary   = flag.String("cadre", "", "the cadre binary")
	server   = flag.String("server", "", "the URL of a llama-server that has --metrics and has served nothing yet")
	licences = flag.String("licences", strings.Join(slices.Sorted(maps.Keys(answerKey)), ","), "files in "+licenceFolder)
	realLead = flag.Bool("real-lead", false, "put the coordinator on the real model too")
)

const (
	licenceFolder = "/usr/share/common-licenses"
	example       = "../../examples/licence-review"
	scriptedLead  = "scripted/fan-out"

	// The prices are made up, in micro-USD a token, so that the ledger has sums to check.
	inputPrice, outputPrice = 1, 4
)

// The server takes one call at a time, and is silent while it reads a prompt.
const configuration = `
providers:
  llama: {base_url: "%[1]s/v1"}
  scripted: {base_url: "%[2]s/v1"}
models:
  lead: {provider: llama, context_window: 8192, max_output_tokens: 1000, input_usd_per_mtok: %[4]d, output_usd_per_mtok: %[5]d}
  reader: {provider: llama, context_window: 8192, max_output_tokens: 400, input_usd_per_mtok: %[4]d, output_usd_per_mtok: %[5]d}
  %[3]s: {input_usd_per_mtok: 0, output_usd_per_mtok: 0}
limits: {running_sessions: 1, max_steps: 5}
retries: {attempts: 1, idle_timeout: 1h}
`

func TestRealModel(t *testing.T) {
	if *server == "" {
		t.Skip("opt in with test/realmodel/run")
	}
	names := strings.Split(*licences, ",")
	cadre := newProgram(t, names)

	args := []string{"run", "-f", example, "Compare these licences."}
	for _, name := range names {
		args = append(args, "--file", filepath.Join(licenceFolder, name))
	}
	if !*realLead {
		fmt.Fprintln(t.Output(), "The coordinator is SCRIPTED. The readers are on the real model.")
		args = append(args, "--model", scriptedLead)
	}
	var outcome struct {
		Result string
		Run    api.Run
	}
	cadre.call(&outcome, args...)
	fmt.Fprintf(t.Output(), "\nThe coordinator's answer: %s\n", outcome.Result)

	readings := collect(t, cadre, outcome.Run)
	report(t.Output(), readings, len(names))
	for _, name := range names {
		if !slices.ContainsFunc(readings, func(r reading) bool { return r.licence == name }) {
			t.Errorf("%s has no valid result", name)
		}
	}
	checkUsage(t, outcome.Run)
}

// collect returns the results of a run's threads that fit their schema.
func collect(t *testing.T, cadre program, run api.Run) []reading {
	var readings []reading
	for _, thread := range run.Sessions[1:] {
		var session api.Session
		cadre.call(&session, "session", "get", thread.ID)
		want, err := schema.Compile(session.OutputSchema)
		if err == nil {
			err = want.Validate(session.StructuredOutput)
		}
		r := reading{licence: thread.Title, calls: thread.ModelCalls}
		if err == nil {
			err = json.Unmarshal(session.StructuredOutput, &r.fields)
		}
		if err != nil {
			t.Errorf("%s: %v; it stopped with %s. %s\n%s", thread.Title, err, session.StopReason, session.Error, session.Result)
			continue
		}
		readings = append(readings, r)
	}
	return readings
}

// program is the built binary, with a data folder and a configuration of its own.
type program struct {
	t   *testing.T
	env []string
}

func newProgram(t *testing.T, names []string) program {
	lead := httptest.NewServer(scripted.New(fanOut(names)))
	t.Cleanup(lead.Close)
	home := t.TempDir()
	config := filepath.Join(home, "cadre.yaml")
	text := fmt.Appendf(nil, configuration, *server, lead.URL, scriptedLead, inputPrice, outputPrice)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		t.Fatal(err)
	}
	// Nothing is inherited, so no provider's key or address can be.
	return program{t, []string{"HOME=" + home, "CADRE_DATA=" + filepath.Join(home, "data"), "CADRE_CONFIG=" + config}}
}

// call runs a command and decodes its answer, which a run prints even if it stops short.
func (p program) call(answer any, args ...string) {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), *binary, args...)
	cmd.Env, cmd.Stderr = p.env, p.t.Output()
	out, err := cmd.Output()
	if err != nil {
		p.t.Errorf("cadre %s: %v", args[0], err)
	}
	if err := json.Unmarshal(out, answer); err != nil {
		p.t.Fatalf("cadre %s printed %q: %v", args[0], out, err)
	}
}
