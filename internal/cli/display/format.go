package display

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cadre/cadre/api"
)

// Cost writes micro-USD with all six decimals, so that a column of costs lines
// up and adds up.
func Cost(microUSD int64) string {
	return fmt.Sprintf("$%d.%06d", microUSD/1e6, microUSD%1e6)
}

// Number writes n with thousands separators.
func Number(n int64) string { return humanize.Comma(n) }

// Count writes n with a noun that takes a plain plural.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(int64(n)) + " " + noun
}

// InputTokens counts all that a model read, cached or not.
func InputTokens(usage api.TokenUsage) int64 {
	return usage.Input + usage.CacheRead + usage.CacheWrite
}

// Tokens counts all that a model read and wrote.
func Tokens(usage api.TokenUsage) int64 { return InputTokens(usage) + usage.Output }

// Time writes t to the minute, in the local zone.
func Time(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command joins words into a line that a POSIX shell reads back as those words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
