package reuse

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// timing matches how test runners and shells say how long they took, and an object's address.
// Whole seconds in words, as in "retry in 30 seconds", are prose.
var timing = regexp.MustCompile(`(?i)(\bin|\btook|\btime:?|\bduration(_ms)?:?|\belapsed:?|\breal|\buser|\bsys|\(|\t) *\d[\dm:]*((\.\d+)? ?(s|ms|µs|ns)|\.\d+ ?(secs?|seconds?))\b|` +
	`\bduration_ms:? \d[\d.]*|\bStart at +\d\d:\d\d:\d\d|\bat 0x[0-9a-f]{6,}`)

// Untimed returns a command's output without the figures that differ each time that it runs.
func Untimed(output string) string { return timing.ReplaceAllString(output, "‹time›") }

// reader matches the start of a command that prints only what files, or the commands before it, hold.
var reader = regexp.MustCompile(`^(cat|cd|cut|diff|echo|e?grep|head|jq|ls|nl|rg|sed|sort|tail|tr|uniq|wc|awk|git( --no-pager)? (blame|diff|grep|log|show)) `)

// onlyReads reports whether a call only reads files. What looks like a timing in its result is content.
func onlyReads(tool, args string) bool {
	var call struct{ Command string }
	if tool != "bash" || json.Unmarshal([]byte(args), &call) != nil {
		return slices.Contains([]string{"read", "grep", "read_document", "read_skill"}, tool)
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(call.Command), "")
	if err != nil || call.Command == "" {
		return false
	}
	reads := true
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TimeClause:
			reads = false
		case *syntax.CallExpr:
			reads = reads && reader.MatchString(call.Command[node.Pos().Offset():node.End().Offset()]+" ")
		}
		return reads
	})
	return reads
}
