package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/spelling"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/computer"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/store"
)

const (
	// briefingBytes bounds the notes that a session is given whole, and the index that it gets otherwise.
	briefingBytes = 16 << 10
	indexChars    = 80
)

// agentScope leaves the project out for an agent that a project's files define, since that has only the one.
func agentScope(agentID string, spec api.AgentSpec, project string) store.NoteScope {
	if agent.IsDefinition(spec.Project) {
		project = ""
	}
	return store.NoteScope{AgentID: agentID, Project: project}
}

// scopesOf returns the scope of a session's own notes and then, if it is seated, its board's.
func scopesOf(r *store.Reader, s *store.Session) ([]store.NoteScope, error) {
	version, err := r.AgentVersion(s.AgentID, s.AgentVersion)
	if err != nil {
		return nil, err
	}
	project, err := computer.Project(r, s)
	scopes := []store.NoteScope{agentScope(s.AgentID, version.AgentSpec, project)}
	if s.BoardID == "" || err != nil {
		return scopes, err
	}
	b, err := r.Board(s.BoardID)
	return append(scopes, store.NoteScope{AgentID: b.AgentID, BoardID: b.ID}), err
}

// Entry is a note as a model reads it.
type Entry struct {
	Name   string `json:"name"`
	Shared bool   `json:"shared,omitempty"`
	// By is an agent's name, or "a person".
	By        string `json:"by"`
	Date      string `json:"date"`
	Untrusted bool   `json:"untrusted,omitempty"`
	// An index has Begins in place of Text.
	Text   string `json:"text,omitempty"`
	Begins string `json:"begins,omitempty"`
}

// entriesOf returns a session's notes, the last to be changed first.
func entriesOf(r *store.Reader, s *store.Session) (entries []Entry, err error) {
	scopes, err := scopesOf(r, s)
	var notes []api.Note
	for i := 0; i < len(scopes) && err == nil; i++ {
		var more []api.Note
		more, err = r.NotesIn(scopes[i])
		notes = append(notes, more...)
	}
	slices.SortStableFunc(notes, func(a, b api.Note) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	for _, n := range notes {
		if n.Text != "" {
			entries = append(entries, Entry{
				Name: n.Name, Shared: n.BoardID != "", By: cmp.Or(n.AuthorName, "a person"), Date: n.UpdatedAt.Format(time.DateOnly), Untrusted: n.Untrusted, Text: n.Text,
			})
		}
	}
	return entries, err
}

func index(entries []Entry) []Entry {
	listed := make([]Entry, len(entries))
	for i, entry := range entries {
		entry.Begins, entry.Text = text.Line(entry.Text, indexChars), ""
		listed[i] = entry
	}
	return listed
}

// lines writes the first entries that fit a briefing. Each is one line of JSON, so
// that no text can pass for another note, or for the prompt around it.
func lines(entries []Entry) (fitted []string, err error) {
	size := 0
	for _, entry := range entries {
		line, err := plainjson.Marshal(entry)
		if size += len(line); err != nil || size > briefingBytes {
			return fitted, err
		}
		fitted = append(fitted, string(line))
	}
	return fitted, nil
}

// Briefing returns what follows the system prompt of a new session: its notes, or
// their index if they are many. It is "" for an agent with no memory.
func Briefing(tx *store.Tx, s *store.Session, spec api.AgentSpec) (string, error) {
	if !spec.Memory {
		return "", nil
	}
	entries, err := entriesOf(tx.Reader, s)
	if err != nil {
		return "", err
	}
	shown, err := lines(entries)
	whole := len(shown) == len(entries)
	if !whole && err == nil {
		shown, err = lines(index(entries))
	}
	return "\n\n" + say("briefing", "notes", shown, "whole", whole, "more", len(entries)-len(shown)), cmp.Or(err, passMark(tx, s, entries[:len(shown)]))
}

// passMark makes a run untrusted if it is shown an untrusted note, so that a copy of that is marked too.
func passMark(tx *store.Tx, s *store.Session, shown []Entry) error {
	return sessions.MarkUntrusted(tx, s.RunID, slices.ContainsFunc(shown, func(entry Entry) bool { return entry.Untrusted }))
}

// Read answers memory_read: the notes of that name, or without one the index of all.
func Read(tx *store.Tx, s *store.Session, name string) ([]Entry, error) {
	entries, err := entriesOf(tx.Reader, s)
	if name = strings.TrimSpace(name); err != nil || name == "" {
		return index(entries), cmp.Or(err, passMark(tx, s, entries))
	}
	var names []string
	entries = slices.DeleteFunc(entries, func(entry Entry) bool {
		names = append(names, entry.Name)
		return !strings.EqualFold(entry.Name, name)
	})
	switch {
	case len(names) == 0:
		return nil, refusal.New(UnknownNote, "You have no notes yet.")
	case len(entries) == 0:
		return nil, refusal.New(UnknownNote, "You have no note %q; %s", text.Clip(name, MaxNameChars), spelling.Hint(name, names))
	}
	return entries, passMark(tx, s, entries)
}

// Write carries out memory_write, and returns the note's new version. If shared is
// nil, a name that only the board has means the board's note.
func Write(tx *store.Tx, s *store.Session, name, words string, shared *bool) (api.Note, error) {
	scopes, scopesErr := scopesOf(tx.Reader, s)
	run, runErr := tx.Run(s.RunID)
	inEval, evalErr := tx.InEval(s.RunID)
	if err := cmp.Or(scopesErr, runErr, evalErr); err != nil {
		return api.Note{}, err
	}
	if inEval { // or one trial would learn from another, and the saved agent from them all
		return api.Note{}, refusal.New(ReadOnly, "Notes cannot be changed in this run. Go on with your task.")
	}
	if shared == nil {
		entries, err := entriesOf(tx.Reader, s)
		if err != nil {
			return api.Note{}, err
		}
		same := slices.DeleteFunc(entries, func(entry Entry) bool { return !strings.EqualFold(entry.Name, strings.TrimSpace(name)) })
		shared = new(len(same) == 1 && same[0].Shared)
	}
	scope := scopes[0]
	if *shared {
		scope = scopes[len(scopes)-1]
	}
	return write(tx, scope, name, api.NoteVersion{Text: strings.TrimSpace(words), Author: s.ID, AuthorName: s.AgentName, Untrusted: run.Untrusted})
}
