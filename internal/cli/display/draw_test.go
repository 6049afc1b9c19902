package display

import (
	"slices"
	"testing"
)

func TestDrawLosesNothingAndStylesEachLineAlone(t *testing.T) {
	lines := (&Screen{colour: true}).Draw(6, func(s *Screen) {
		s.Line(Red, "abcdefgh")
		s.Quote("\tx")
	})
	want := []string{"\x1b[31mabcdef\x1b[m", "\x1b[31mgh\x1b[m", "\x1b[2m  │ \x1b[m  ", "\x1b[2m  ┊ \x1b[m  ", "\x1b[2m  ┊ \x1b[mx"}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}
