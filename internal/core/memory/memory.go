// Package memory keeps the notes that agents leave for their later sessions.
//
// A note is only text. Nothing here reads it, so it can grant nothing.
package memory

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/store"
)

// Limits on notes.
const (
	MaxNameChars = 100
	MaxTextChars = 8000
	// MaxNotes is for one agent in one project, or for one board.
	MaxNotes = 200
	// MaxVersions is how many of a note's latest versions are kept.
	MaxVersions = 50
)

// The refusals of the memory tools.
const (
	Full        refusal.Code = "memory_full"
	ReadOnly    refusal.Code = "memory_read_only"
	UnknownNote refusal.Code = "unknown_note"
)

// write adds a version to the note of that name, or adds the note. A version with
// no text erases it. With a *refusal.Refusal it has written nothing.
func write(tx *store.Tx, scope store.NoteScope, name string, version api.NoteVersion) (api.Note, error) {
	name = strings.TrimSpace(name)
	if count := utf8.RuneCountInString(name); count == 0 || count > MaxNameChars || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Note{}, refusal.New(refusal.InvalidArguments, "A note needs a name of 1 to %d characters, on one line.", MaxNameChars)
	}
	if count := utf8.RuneCountInString(version.Text); count > MaxTextChars {
		return api.Note{}, refusal.New(refusal.InvalidArguments, "The text has %d characters. Shorten it to %d, or split it into several notes.", count, MaxTextChars)
	}
	if err := tx.LockNotes(scope); err != nil {
		return api.Note{}, err
	}
	notes, err := tx.NotesIn(scope)
	if err != nil {
		return api.Note{}, err
	}
	note, found := named(notes, name)
	switch {
	case note.Text == "" && version.Text == "":
		return note, refusal.New(UnknownNote, "There is no note %q to erase.", name)
	case note.Text == version.Text && version.AuthorName != "":
		return note, nil // a person's, though, is kept: it vouches for the text
	case !found:
		note = api.Note{ID: id.Note.New(), AgentID: scope.AgentID, BoardID: scope.BoardID, Project: scope.Project, Name: name, CreatedAt: tx.Now}
		if err := makeRoom(tx, notes); err != nil {
			return note, err
		}
	}
	// An agent that rewrites an untrusted note has read it, so only a person can clear the mark.
	version.Untrusted = version.Untrusted || note.Untrusted && version.AuthorName != ""
	version.Version, version.UpdatedAt = note.Version+1, tx.Now
	note.NoteVersion = version
	if err := tx.SaveNote(&note, MaxVersions); err != nil {
		return note, err
	}
	return tx.Note(note.ID)
}

// named ignores case, which models do not keep.
func named(notes []api.Note, name string) (api.Note, bool) {
	if i := slices.IndexFunc(notes, func(n api.Note) bool { return strings.EqualFold(n.Name, name) }); i >= 0 {
		return notes[i], true
	}
	return api.Note{}, false
}

// makeRoom deletes the note that was erased longest ago, if the scope is full.
func makeRoom(tx *store.Tx, notes []api.Note) error {
	if len(notes) < MaxNotes {
		return nil
	}
	for _, note := range slices.Backward(notes) {
		if note.Text == "" {
			return tx.DeleteNote(note.ID)
		}
	}
	return refusal.New(Full, "There are %d notes, which is the limit. Add this to one of them, or first remove one that is out of date.", MaxNotes)
}
