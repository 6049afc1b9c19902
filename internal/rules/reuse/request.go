// Package reuse says when two model calls are the same, and what a recorded reply means in a new run.
//
// A request is compared as a list of texts. Ids, times, a listed document's size
// and the order in which parallel calls ended are taken out of them.
package reuse

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/internal/model"
)

// Request is the content of a model call.
type Request struct {
	// Key is the Hash of its Parts.
	Key   string
	parts []part
	// ids are those that its parts mention, in order. A part has each as its number here.
	ids []string
}

// part is a text in pieces. Most requests are only hashed, so their texts need never be joined.
type part []string

// Of returns the content of a request. The output limit is no part of it: see Reply.Fits.
func Of(m model.Model, request model.Request) Request {
	ids, parts := numbering{}, make([]part, 0, len(request.Messages)+4)
	tools := append(make(part, 0, 1+6*len(request.Tools)), "[tools]")
	for _, tool := range request.Tools {
		tools = append(tools, "\n", tool.Name, ": ", tool.Description, "\n", string(tool.Parameters))
	}
	parts = append(parts, part{"[model]\n", m.Provider.Name, " ", m.Name}, tools, part{"[system]\n", ids.inGit(request.System)})
	for _, message := range inCallOrder(request.Messages) {
		parts = append(parts, word(message, &ids))
	}
	parts = append(parts, part{fmt.Sprintf("[settings]\nthinking %q, answer by %q, forced %q %t", request.Thinking, request.AnswerTool, request.ForceTool, request.ForceIgnored)})
	return Request{Key: hashOf(parts), parts: parts, ids: ids.list}
}

// Parts returns the request's texts, which each begin with a heading in brackets.
func (r Request) Parts() []string {
	texts := make([]string, len(r.parts))
	for i, pieces := range r.parts {
		texts[i] = strings.Join(pieces, "")
	}
	return texts
}

// Hash is a short digest of some texts.
func Hash(texts ...string) string {
	parts := make([]part, len(texts))
	for i := range texts {
		parts[i] = texts[i : i+1]
	}
	return hashOf(parts)
}

func hashOf(parts []part) string {
	hash := sha256.New()
	var chunk [512]byte // spares a copy of each whole text
	for _, pieces := range parts {
		size := 0
		for _, piece := range pieces {
			size += len(piece)
		}
		hash.Write(append(strconv.AppendInt(chunk[:0], int64(size), 10), ':'))
		for _, piece := range pieces {
			for piece != "" {
				n := copy(chunk[:], piece)
				hash.Write(chunk[:n])
				piece = piece[n:]
			}
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// inCallOrder puts each reply's results in the order of its calls.
func inCallOrder(messages []model.Message) []model.Message {
	ordered := slices.Clone(messages)
	for i, reply := range messages {
		if len(reply.Calls) < 2 {
			continue
		}
		position := func(result model.Message) int {
			return slices.IndexFunc(reply.Calls, func(call model.ToolCall) bool { return call.ID == result.CallID })
		}
		results := ordered[i+1 : min(i+1+len(reply.Calls), len(ordered))]
		slices.SortStableFunc(results, func(a, b model.Message) int { return cmp.Compare(position(a), position(b)) })
	}
	return ordered
}

func word(message model.Message, ids *numbering) part {
	heading, text := string(message.Role), message.Text
	if message.Role == model.ToolRole {
		heading = "result of " + ids.of(message.CallID)
	}
	if message.IsError {
		heading += ", an error"
	}
	own, documents := splitDocuments(text)
	if message.Role != model.Assistant && message.Words <= len(own) {
		if rest := steady(own[message.Words:]); rest != own[message.Words:] {
			own = own[:message.Words] + rest
		}
	}
	pieces := part{"[" + heading + "]\n", ids.inText(own), documents}
	for _, call := range message.Calls {
		pieces = append(pieces, "\n[call "+ids.of(call.ID)+" to "+call.Name+"]\n", ids.inText(call.Args))
	}
	for _, image := range message.Images {
		pieces = append(pieces, "\n[image "+Hash(string(image.JPEG))+"] ", ids.inText(image.Label))
	}
	return pieces
}

var (
	listedSize = regexp.MustCompile(`(?m)^(- ".*") \(\d+ bytes\)`)
	// ownFigures are the keys of the times and costs that Cadre reports of sessions and cards.
	ownFigures = []string{"last_activity", "created_at", "updated_at", "consumed_micro_usd"}
	figure     = regexp.MustCompile(`^("[^"]*"|\d+)`)
	ownID      = regexp.MustCompile(`"(ses|crd)_[0-9A-Z]{26}"`)
)

// splitDocuments returns a message up to its documents, and those, in which every byte counts.
func splitDocuments(text string) (own, documents string) {
	own, _, _ = strings.Cut(text, "<document name=")
	return own, text[len(own):]
}

// steady takes out of a text the figures that Cadre itself wrote there, and will never write alike again.
func steady(text string) string {
	if i := strings.Index(text, "Attached documents"); i >= 0 {
		text = text[:i] + listedSize.ReplaceAllString(text[i:], "$1")
	}
	has := func(words string) bool { return strings.Contains(text, words) }
	if (has(`"ses_`) || has(`"crd_`)) && slices.ContainsFunc(ownFigures, has) && ownID.MatchString(text) {
		text = withoutFigures(text)
	}
	return text
}

// withoutFigures goes from key to key, which takes a fraction of the time of an expression on long results.
func withoutFigures(text string) string {
	var out strings.Builder
	for {
		colon := strings.Index(text, `":`)
		if colon < 0 {
			return out.String() + text
		}
		key, value := text[:colon], text[colon+2:]
		out.WriteString(text[:colon+2])
		if i := strings.LastIndexByte(key, '"'); i >= 0 && slices.Contains(ownFigures, key[i+1:]) {
			if size := len(figure.FindString(value)); size > 0 {
				value = value[size:]
				out.WriteString("…")
			}
		}
		text = value
	}
}
