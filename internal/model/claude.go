package model

import (
	"regexp"
	"strconv"
)

// FirstAdaptiveClaude is the first version that takes a thinking effort in place of a budget.
const FirstAdaptiveClaude = 406

var versionInName = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d{1,2}))?(?:\D|$)`)

// ClaudeVersion returns 100 times the major version plus the minor, or 0 for a name that shows none.
func ClaudeVersion(name string) int {
	match := versionInName.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2]) // 0 if there is none
	return 100*major + minor
}
