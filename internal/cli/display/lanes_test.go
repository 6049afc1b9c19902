package display

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
)

func layOut(width int, lanes ...Lane) []string {
	return NewScreen(nil, func(string) string { return "" }).LayoutLanes(lanes, width)
}

func TestLanesFitEveryWidth(t *testing.T) {
	lane := Lane{Heading: Cell{Text: "BLOCKED 1,000"}, Tiles: []Tile{
		{{Text: strings.Repeat("契約書を確認する", 9)}, {Text: "👩‍👩‍👧 é\x1b[2J\x1b]0;title\x07 two\nlines\tand a tab"}},
		{{Text: strings.Repeat("x", 200)}, {}, {Text: strings.Repeat("a few words ", 30)}},
	}}
	for width := 1; width <= 200; width++ {
		lines := layOut(width, lane, Lane{}, lane, lane)
		divided := func(line string) int {
			return ansi.StringWidth(line[:strings.LastIndex(line, "│")])
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > width || strings.ContainsAny(line, "\x1b\x07\n\t") {
				t.Fatalf("width %d: %q does not fit on one clean line", width, line)
			}
			if width >= 77 && (strings.Count(line, "│") != 3 || divided(line) != divided(lines[0])) {
				t.Fatalf("width %d: %q is out of line with %q", width, line, lines[0])
			}
		}
	}
}

func TestLanesStackWhenNarrow(t *testing.T) {
	todo := Lane{Heading: Cell{Text: "TODO"}, Tiles: []Tile{{{Text: "Draft the notes for 2.1"}, {}, {Text: "writer"}}, {{Text: "Ship"}}}}
	done := Lane{Heading: Cell{Text: "DONE"}, Tiles: []Tile{{{Text: strings.Repeat("long ", 30)}}}}
	for width, want := range map[int]string{
		37: `
TODO              │ DONE
───────────────── │ ─────────────────
Draft the notes   │ long long long
for 2.1           │ long long long
writer            │ long long long l…
                  │
Ship              │`,
		24: `
TODO
────────────────────────
Draft the notes for 2.1
writer

Ship

DONE
────────────────────────
long long long long long
long long long long long
long long long long lon…`,
	} {
		if diff := cmp.Diff(want[1:], strings.Join(layOut(width, todo, done), "\n")); diff != "" {
			t.Errorf("width %d: %s", width, diff)
		}
	}
}
