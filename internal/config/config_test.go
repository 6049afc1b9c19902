package config_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/model"
)

var settings = cmpopts.IgnoreUnexported(config.Config{})

func TestLoadEverySetting(t *testing.T) {
	t.Parallel()
	const path = "testdata/cadre.yaml"
	got, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	want := &config.Config{
		Path:      path,
		Providers: map[string]config.Provider{"lab": {API: model.OpenAIChat, BaseURL: "http://127.0.0.1:8080/v1", KeyEnv: new("LAB_KEY")}},
		Models: map[string]config.Model{
			"zai-org/GLM-5.2-FP8": {
				Provider: "lab", Name: "glm", ContextWindow: 64_000, MaxOutputTokens: 4096, Tools: new(false),
				Rates: config.Rates{Input: new(int64(1_000_000)), Output: new(int64(3_100_000)), CacheRead: new(int64(0))},
				Windows: map[api.Window]config.Window{
					api.WindowLoose:    {ServiceTier: new("flex"), Rates: config.Rates{Input: new(int64(500_000))}},
					api.WindowPriority: {},
				},
			},
			"ollama/qwen3:8b": {},
		},
		Limits:   config.Limits{TeamConcurrency: 8, RunningSessions: 50, RequestsPerMinute: 600, MaxSteps: 40},
		Retries:  config.Retries{Attempts: 2, FirstDelay: 10 * time.Millisecond, IdleTimeout: 90 * time.Second},
		Prices:   config.Prices{ToolCall: 100, StoragePerGiB: 20_000},
		Board:    config.Board{Tick: time.Second},
		Warnings: []string{path + ":20: machine: this version does not serve it, so it has no effect"},
	}
	if diff := cmp.Diff(want, got, settings); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsLeftOutHasItsDefault(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "# nothing yet\n", "providers:\nlimits: {max_steps: }\nboard: {}\n"} {
		got, err := config.Parse("", []byte(text))
		if diff := cmp.Diff(config.Default(), got, settings); err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Parallel()
	if cfg, err := config.Load(""); err != nil || cfg.Limits.TeamConcurrency != 25 {
		t.Errorf("no file gives %+v, %v", cfg, err)
	}
	if _, err := config.Load(filepath.Join(t.TempDir(), "cadre.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestRefusalsNameThePlaceAndKeepSecrets(t *testing.T) {
	t.Parallel()
	const secret = "sk-not-a-real-key"
	for text, want := range map[string]string{
		"board: {}\nlimit: {}":                                `c.yaml:2: limit: unknown field; did you mean "limits"?`,
		"limits:\n  max_steps: 0":                             "c.yaml:2: limits.max_steps: want a number from 1",
		"limits:\n  max_steps: many":                          "c.yaml:2: limits.max_steps: want a whole number",
		"board:\n  tick: 2":                                   "c.yaml:2: board.tick: want a duration",
		"retries:\n  first_delay: -1s":                        "c.yaml:2: retries.first_delay: want a duration above zero",
		"models:\n  a.1:\n    input_usd_per_mtok: 1,5":        `c.yaml:3: models.a.1.input_usd_per_mtok: "1,5" is ambiguous`,
		"models:\n  m:\n    windows:\n      lose:":            `c.yaml:4: models.m.windows.lose: unknown window; did you mean "loose"?`,
		"providers:\n  p: {api: openai}":                      `c.yaml:2: providers.p.api: unknown protocol "openai"; did you mean "openai-chat"?`,
		"providers:\n  p: {base_url: 'localhost:80'}":         "c.yaml:2: providers.p.base_url: want a URL that starts with http://",
		"providers:\n  p:\n    api_key: " + secret:            "c.yaml:3: providers.p.api_key: keys do not belong in this file",
		"providers:\n  p:\n    api_key_env: " + secret:        "c.yaml:3: providers.p.api_key_env: want the name of an environment variable",
		"providers:\n  p:\n    base_url: http://h/?" + secret: "c.yaml:3: providers.p.base_url: want a URL without",
		"providers:\n  p:\n    api_key: '" + secret:           "c.yaml:3: invalid YAML",
		"board: {}\n---\nlimits: {}":                          "c.yaml:3: a second document",
		"- board":                                             "c.yaml:1: want an object",

		"limits: {max_steps: 0}\nprices: {tool_call_usd: -1}": "got 0\nc.yaml:2: prices.tool_call_usd",
	} {
		_, err := config.Parse("c.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}
