package console

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestKeysMakeLines(t *testing.T) {
	for name, test := range map[string]struct {
		typed string
		want  []Line
	}{
		"two lines":             {"one\rtwo\r", []Line{{Text: "one"}, {Text: "two"}}},
		"backspace":             {"契約x\x7f\x7f\r", []Line{{Text: "契"}}},
		"erase a word":          {"fix the  \x17it\r", []Line{{Text: "fix it"}}},
		"abandoned draft":       {"no\x15yes\r", []Line{{}, {Text: "yes"}}},
		"arrows are ignored":    {"a\x1b[1;5D\x1bOAb\r", []Line{{Text: "ab"}}},
		"a paste is one line":   {"\x1b[200~a\r\tb\x1b[201~!\r", []Line{{Text: "a\n\tb!"}}},
		"Ctrl-D needs no draft": {"a\x04\r\x04", []Line{{Text: "a"}, {Err: io.EOF}}},
		"Ctrl-C":                {"a\x03", []Line{{Err: ErrInterrupted}}},
	} {
		var (
			d   draft
			got []Line
		)
		keys := bufio.NewReader(strings.NewReader(test.typed))
		for key, err := readKey(keys); err == nil; key, err = readKey(keys) {
			if line, entered := d.press(key); entered {
				got = append(got, line)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
