package display

import (
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Draw returns the lines that write puts on a screen of the same kind and that
// width. A line that is too long is broken, so nothing is lost.
func (s *Screen) Draw(width int, write func(*Screen)) []string {
	var page strings.Builder
	width = max(width, 1)
	write(&Screen{out: &page, colour: s.colour, width: width, height: 1})
	if page.Len() == 0 {
		return nil
	}
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSuffix(page.String(), "\n"), "\n") {
		lines = append(lines, breakLine(line, width)...)
	}
	return lines
}

// breakLine gives each part of a line its own styles, so that it can be shown alone.
func breakLine(line string, width int) []string {
	parts := strings.Split(ansi.Hardwrap(line, width, true), "\n")
	for i, part := range parts[:len(parts)-1] {
		if styles := styleSequence.FindAllString(part, -1); len(styles) > 0 && styles[len(styles)-1] != ansi.ResetStyle {
			parts[i], parts[i+1] = part+ansi.ResetStyle, styles[len(styles)-1]+parts[i+1]
		}
	}
	return parts
}

var styleSequence = regexp.MustCompile(`\x1b\[\d*m`)

// untab replaces tabs on a screen that Draw made, where each line's width must be known.
func (s *Screen) untab(text string) string {
	if s.width == 0 {
		return text
	}
	return strings.ReplaceAll(text, "\t", "    ")
}
