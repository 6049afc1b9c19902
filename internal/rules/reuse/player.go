package reuse

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
)

// Player answers requests from a recording.
type Player struct {
	calls []Call
	// byKey has each call under its own key, and under that of its steady parts.
	byKey map[string][]Call
	// ownLine matches a line that names the recording's file, if that is in the workspace.
	ownLine *regexp.Regexp
}

// NewPlayer plays a recording that Parse has accepted, for a run whose workspace is at folder.
// file is the recording's path in that, or "".
func NewPlayer(recording api.Recording, folder, file string) *Player {
	moved := strings.Clone
	if recording.Folder != "" && folder != "" {
		path := regexp.MustCompile(regexp.QuoteMeta(recording.Folder) + `([^\w-]|$)`)
		moved = func(text string) string {
			return path.ReplaceAllString(text, strings.ReplaceAll(folder, "$", "$$")+"${1}")
		}
	}
	p := &Player{calls: unpack(recording.Calls, moved), byKey: map[string][]Call{}}
	if file != "" {
		p.ownLine = regexp.MustCompile(`(?m)^(.*[^\w.\n-])?` + regexp.QuoteMeta(filepath.Base(file)) + `([^\w.\n-].*)?\n`)
	}
	known := steadied{}
	for _, call := range p.calls {
		for _, key := range slices.Compact([]string{call.Key, Hash(p.steadyParts(call.Parts, known)...)}) {
			p.byKey[key] = append(p.byKey[key], call)
		}
	}
	return p
}

// steadied has what steadyParts made of a part, by its tool, arguments and text.
type steadied map[[3]string]string

// steadyParts takes out of what commands printed the timings, and the lines that name the recording, which was
// not there when it was made. known spares the work for parts that come again.
func (p *Player) steadyParts(parts []string, known steadied) []string {
	parts, asked := slices.Clone(parts), ""
	for i, part := range parts {
		if strings.HasPrefix(part, "[assistant]") {
			asked = part
		} else if i > firstMessage || strings.Contains(part, "a check that passed") {
			tool, args := callOf(part, asked)
			key := [3]string{tool, args, part}
			if known[key] == "" {
				own, documents := splitDocuments(part)
				if tool == "bash" && p.ownLine != nil {
					own = p.ownLine.ReplaceAllString(own, "")
				}
				if !onlyReads(tool, args) {
					own = Untimed(own)
				}
				known[key] = own + documents
			}
			parts[i] = known[key]
		}
	}
	return parts
}

// callOf returns the call in asked of which a part is the result, if it is one.
func callOf(part, asked string) (tool, args string) {
	heading, _, _ := strings.Cut(part, "]")
	number, isResult := strings.CutPrefix(strings.TrimSuffix(heading, ", an error"), "[result of ")
	_, call, found := strings.Cut(asked, "\n[call "+number+" to ")
	if !isResult || !found {
		return "", ""
	}
	tool, args, _ = strings.Cut(call, "]\n")
	args, _, _ = strings.Cut(args, "\n[call ")
	return tool, args
}

// firstMessage is the index of the part that has the task.
const firstMessage = 3

// Find returns the calls that made a request. A replay's commands really run, so their timings may differ.
func (p *Player) Find(request Request) []Call {
	if calls := p.byKey[request.Key]; calls != nil {
		return calls
	}
	return p.byKey[Hash(p.steadyParts(request.Parts(), steadied{})...)]
}

// Difference words how a request differs from the recorded one that is most like it.
func (p *Player) Difference(agent string, request Request) string {
	if len(p.calls) == 0 {
		return "The recording has no calls."
	}
	parts := request.Parts()
	likeness := func(call Call) (same int) {
		for i := range min(len(call.Parts), len(parts)) {
			same += 2 * sharedStart(call.Parts[i], parts[i])
		}
		return same - max(len(call.Parts)-len(parts), 0)
	}
	calls := slices.DeleteFunc(slices.Clone(p.calls), func(call Call) bool { return call.Agent != agent })
	if len(calls) == 0 {
		return "The recording has no call of " + agent + "."
	}
	scores := make([]int, len(calls))
	for i, call := range calls {
		scores[i] = likeness(call)
	}
	nearest := calls[slices.Index(scores, slices.Max(scores))]
	before, now := p.steadyParts(nearest.Parts, steadied{}), p.steadyParts(parts, steadied{})
	for i := range min(len(before), len(now)) {
		if was, is := nearest.Parts[i], parts[i]; before[i] != now[i] {
			heading, _, _ := strings.Cut(is, "\n")
			at := sharedStart(was, is)
			return fmt.Sprintf("It differs in %s.\n- recorded: %s\n+ now:      %s", heading, around(was, at), around(is, at))
		}
	}
	return "Its output limit has changed, and would give another reply."
}

func sharedStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// around quotes a text near an offset.
func around(text string, at int) string {
	from, to := max(at-60, strings.LastIndexByte(text[:at], '\n')+1), min(at+120, len(text))
	return fmt.Sprintf("%q", strings.ToValidUTF8(cmp.Or(text[from:to], text[max(at-60, 0):]), ""))
}
