package display

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func noEnv(string) string { return "" }

func TestCleanLeavesOnlyText(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\nc 日本":                       "a\tb\nc 日本",
		"\x1b[2J\x1b[1;31mred":             "red",
		"\x1b]52;c;c2VjcmV0\x07copied":     "copied",
		"\x1b]8;;http://x\x1b\\link":       "link",
		"\x1b]0;never closed\nnext":        "]0;never closed\nnext",
		"\x1b\x1b[0m[31m":                  "[31m",
		"over\rwrite\b\u009b2J\u202eevil.": "overwrite2Jevil.",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONEscapesControlsAndKeepsTheValue(t *testing.T) {
	const text = "\x1b[1m\u009b2J\u202e<b>"
	var out strings.Builder
	NewScreen(&out, noEnv).JSON(text)
	var decoded string
	if err := json.Unmarshal([]byte(out.String()), &decoded); err != nil || decoded != text || Clean(out.String()) != out.String() {
		t.Errorf("JSON wrote %q, which decodes to %q, %v", out.String(), decoded, err)
	}
}

func TestLayoutShrinksOnlyWhatMayShrink(t *testing.T) {
	table := Table{Columns: []Column{{Title: "ID"}, {Title: "TEXT", Shrinks: true}, {Title: "N", Right: true}}}
	table.Add(Plain, "ses_0123456789", "a long\ndescription of it", "1")
	table.Add(Plain, "ses_1", "日本語", "100")
	want := []string{
		"ID              TEXT         N",
		"ses_0123456789  a long d…    1",
		"ses_1           日本語     100",
	}
	if diff := cmp.Diff(want, NewScreen(nil, noEnv).Layout(table, 30)); diff != "" {
		t.Error(diff)
	}
}

func TestWrapHangsUnderListMarkers(t *testing.T) {
	if got, want := wrap("- raise it with --budget-usd now", 18), "- raise it with\n  --budget-usd now"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommandQuotesForTheShell(t *testing.T) {
	if got, want := Command("cadre", "--data", "it's $HOME", ""), `cadre --data 'it'\''s $HOME' ''`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOptionalColumnsGiveWayBeforeTextIsCut(t *testing.T) {
	table := Table{Columns: []Column{{Shrinks: true}, {Optional: true}, {}}}
	table.Add(Plain, "changelog-writer", "1,200", "$1")
	screen := NewScreen(nil, func(string) string { return "" })
	for width, want := range map[int]string{27: "changelog-writer  1,200  $1", 26: "changelog-writer  $1", 14: "changelog…  $1"} {
		if got := screen.Layout(table, width)[0]; got != want {
			t.Errorf("width %d: got %q, want %q", width, got, want)
		}
	}
}
