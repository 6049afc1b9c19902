// Package text shortens text without splitting a character.
package text

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Clip returns at most limit characters of s, the last an ellipsis if any were cut.
func Clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	end := 0
	for range limit - 1 {
		_, size := utf8.DecodeRuneInString(s[end:])
		end += size
	}
	return s[:end] + "…"
}

// Line is Clip on one line, with each run of white space as one space.
func Line(s string, limit int) string {
	line, chars := make([]byte, 0, 256), -1
	for word := range strings.FieldsSeq(Clip(s, 4*limit)) {
		if line, chars = append(append(line, ' '), word...), chars+1+utf8.RuneCountInString(word); chars > limit {
			break
		}
	}
	return Clip(string(line[min(1, len(line)):]), limit)
}

// CutMiddle returns at most limit bytes: the start and the end of s, and
// between them a note of how much is missing.
func CutMiddle(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	const noteSize = 64
	keep := max(limit-noteSize, 0) / 2
	head, tail := keep, len(s)-keep
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return fmt.Sprintf("%s\n[… %d bytes cut from the middle …]\n%s", s[:head], tail-head, s[tail:])
}

// Tail returns at most the last limit bytes of s, starting with an ellipsis if any were cut.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	start := len(s) - limit + len("…")
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return "…" + s[start:]
}

// List joins names with commas. Past the first 25 it only counts them.
func List(names []string) string {
	const most = 25
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
