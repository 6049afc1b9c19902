package reuse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/internal/base/id"
)

const ulidLength = 26

// numbering gives each id the number of its first mention, from 1.
type numbering struct {
	list    []string
	numbers map[string]int
}

func (n *numbering) of(name string) string {
	if n.numbers[name] == 0 {
		if n.numbers == nil {
			n.numbers = map[string]int{}
		}
		n.list = append(n.list, name)
		n.numbers[name] = len(n.list)
	}
	return "‹" + strconv.Itoa(n.numbers[name]) + "›"
}

// callMentions are the words that stand before and after a provider's id for a call, which may have any form.
var callMentions = [][2]string{{`"tool_call_id":"`, `"`}, {"[call ", " to "}, {"[result of ", "]"}}

func (n *numbering) inText(text string) string {
	for _, around := range callMentions {
		if !strings.Contains(text, around[0]) {
			continue
		}
		pieces := strings.Split(text, around[0])
		for i, piece := range pieces[1:] {
			if name, rest, found := strings.Cut(piece, around[1]); found && name != "" && !strings.ContainsAny(name, " \n") {
				pieces[i+1] = n.of(name) + around[1] + rest
			}
		}
		text = strings.Join(pieces, around[0])
	}
	return n.inGit(replaceIDs(text, n.of))
}

var (
	// ownBranch matches the branch of an agent's or a card's worktree, which is named after an id.
	ownBranch = regexp.MustCompile(`cadre/(?:[a-z][a-z0-9_-]*-[0-9a-z]{6}-\d+|crd_[0-9a-z]{26})\b`)
	// newCommit matches where git, or a worktree's result, names a commit that has just been made. Its id depends on the time.
	newCommit = regexp.MustCompile(`\[‹\d+› [0-9a-f]{7,}\]|Updating [0-9a-f]{7,}\.\.[0-9a-f]{7,}|›","commit":"[0-9a-f]{40,}"`)
	commitID  = regexp.MustCompile(`\b[0-9a-f]{7,64}\b`)
)

// inGit numbers the branches of worktrees, and the commits that are made on them.
func (n *numbering) inGit(text string) string {
	if strings.Contains(text, "cadre/") {
		text = ownBranch.ReplaceAllStringFunc(text, n.of)
	}
	if strings.Contains(text, "[‹") || strings.Contains(text, "Updating ") || strings.Contains(text, `"commit":`) {
		text = newCommit.ReplaceAllStringFunc(text, func(mention string) string { return commitID.ReplaceAllStringFunc(mention, n.of) })
	}
	return text
}

// replaceAll rewrites each id, branch and commit in a reply's text.
func replaceAll(text string, replacement func(string) string) string {
	// Each step does this, so the expressions run only where they may match.
	if text = replaceIDs(text, replacement); strings.Contains(text, "cadre/") {
		text = ownBranch.ReplaceAllStringFunc(text, replacement)
	}
	if hasHexRun(text) {
		text = commitID.ReplaceAllStringFunc(text, replacement)
	}
	return text
}

// hasHexRun reports whether a text has as many hex digits in a row as a short commit id.
func hasHexRun(text string) bool {
	const shortest = 7
	run := 0
	for i := 0; i < len(text) && run < shortest; i++ {
		if run++; (text[i] < '0' || text[i] > '9') && (text[i] < 'a' || text[i] > 'f') {
			run = 0
		}
	}
	return run == shortest
}

// ownKinds are those of the ids that can reach a conversation. Others of that form, such as an order's, are a user's data.
var ownKinds = []id.Kind{
	id.Session, id.Call, id.Card, id.Comment, id.Board, id.Agent, id.Run, id.File, id.Machine, id.Batch, id.Note, id.Key, id.Schedule, id.Trigger, id.TriggerEvent,
}

// replaceIDs rewrites each id of Cadre's making: the prefix of its kind, and a ULID.
func replaceIDs(text string, replacement func(string) string) string {
	var out strings.Builder
	done := 0
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], '_')
		if next < 0 {
			break
		}
		at += next
		end := at + 1 + ulidLength
		if end > len(text) || text[at+1] != '0' || !consistsOf(text[at+1:end], ulidDigits) {
			continue
		}
		if i := slices.IndexFunc(ownKinds, func(kind id.Kind) bool { return strings.HasSuffix(text[done:at+1], string(kind)) }); i >= 0 {
			start := at + 1 - len(ownKinds[i])
			out.Grow(len(text) - done)
			out.WriteString(text[done:start])
			out.WriteString(replacement(text[start:end]))
			done, at = end, end-1
		}
	}
	if done == 0 {
		return text
	}
	out.WriteString(text[done:])
	return out.String()
}

const ulidDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

func consistsOf(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }
