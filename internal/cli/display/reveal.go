package display

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Reveal is Clean for text that a person must judge: it drops nothing, and spells
// out as <U+XXXX> each character that has no glyph, other than space, newline and tab.
func Reveal(text string) string {
	var shown strings.Builder
	for _, r := range text {
		ignorable := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		if r == '\n' || r == '\t' || unicode.IsPrint(r) && !ignorable {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "<%U>", r)
		}
	}
	return shown.String()
}

// RevealLine is Reveal for text that must stay on one line.
func RevealLine(text string) string { return strings.ReplaceAll(Reveal(text), "\n", "<U+000A>") }

// CopyRevealed writes all of text, revealed, a line at a time.
func (s *Screen) CopyRevealed(text io.Reader) error {
	lines := bufio.NewReader(text)
	for s.err == nil {
		line, err := lines.ReadString('\n')
		s.Raw(Reveal(line))
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return s.err
}

// Quote writes all of text, revealed, behind a bar that keeps it from passing for
// the program's own words. The bar is dotted where a line only wraps. Quote
// returns the number of lines that it wrote.
func (s *Screen) Quote(text string) (lines int) {
	const starts, continues = "  │ ", "  ┊ "
	width, _ := s.Size()
	for line := range strings.SplitSeq(s.untab(Reveal(text)), "\n") {
		bar := starts
		for part := range strings.SplitSeq(ansi.Hardwrap(line, width-ansi.StringWidth(bar), true), "\n") {
			s.Raw(s.Paint(Faint, bar) + part + "\n")
			bar = continues
			lines++
		}
	}
	return lines
}
