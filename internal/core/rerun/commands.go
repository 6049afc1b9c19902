package rerun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/journal"
	"github.com/cadre/cadre/internal/core/skill"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/snapshot"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/store"
)

// strayed is the digest of a record that says: a new command has changed what snapshots do not hold.
// From then on, that the snapshot is the same no longer shows that a command would do the same.
const strayed = "strayed"

// otherDocuments is the digest of a record that says: the rerun's documents are not the first run's.
const otherDocuments = "other documents"

// NoteUnrecorded tells a rerun of a session whose work leaves no record of commands, as one in a worktree or on a CLI.
func NoteUnrecorded(tx *store.Tx, s *store.Session, plan store.Reuse) error {
	if plan.From == "" {
		return nil
	}
	return tx.InsertRecord(s, strayed, struct{}{})
}

// commandBody is the record of a call to bash.
type commandBody struct {
	// Its result is the first Bytes of the conversation's message with this ordinal.
	Message int `json:"message"`
	Bytes   int `json:"bytes"`
	// Before is zero if the workspace has no snapshots, and After if the command changed nothing.
	Before snapshot.ID `json:"before,omitzero"`
	After  snapshot.ID `json:"after,omitzero"`
	// Unseen is set if it may have had effects that no snapshot holds.
	Unseen bool `json:"unseen,omitempty"`

	result model.ToolResult
}

// Command is a call to bash, which a rerun may not have to run. A nil Command stands for any other call, which just runs.
type Command struct {
	DB      *store.DB
	History *journal.Journal
	Session *store.Session
	Plan    store.Reuse
	Spec    machine.Spec
	Args    string
	// Network has the agent's own hosts. Those of its run grow with each approval, and a rerun begins with all of them.
	Network []string
	// Skills are the session's. Their files are outside the workspace, where no snapshot shows an edit.
	Skills []skill.Pinned

	began time.Time
	// twin is the first run's command with the same text and snapshot. others are those whose result serves if the new one is like it.
	twin   *commandBody
	others []commandBody
	body   commandBody
	strays bool
}

func (c *Command) digest() string {
	given := []string{"bash", c.Args, strings.Join(c.Network, " ")}
	for _, pinned := range c.Skills {
		if pinned.HasFiles {
			given = append(given, pinned.Slug, strconv.Itoa(pinned.Version))
		}
	}
	return reuse.Hash(given...)
}

// Prepare looks for the command in the first run.
func (c *Command) Prepare(ctx context.Context) error {
	if c == nil {
		return nil
	}
	if c.began = time.Now(); c.Plan.From == "" || isFresh(c.Session, c.Plan) {
		return nil
	}
	var hasStrayed bool
	err := c.DB.Read(ctx, func(r *store.Reader) error {
		marks, err := r.Records(c.Session.RunID, strayed)
		if hasStrayed = len(marks) > 0; err == nil {
			c.others, err = commandsOf(r, c.Session, c.Plan.From, c.digest())
		}
		return err
	})
	if err != nil || len(c.others) == 0 || !c.Spec.Mounted {
		return err
	}
	trees := make([]snapshot.ID, len(c.others))
	for i, other := range c.others {
		trees[i] = other.Before
	}
	like, err := c.History.Compare(ctx, c.Session.RunID, trees)
	if i := slices.Index(like.At, true); i >= 0 && !hasStrayed && !inBackground(c.Args) {
		c.twin = &c.others[i]
	} else if !like.Visited { // so a timing may be news
		c.others = nil
	}
	return err
}

func commandsOf(r *store.Reader, s *store.Session, firstID, digest string) ([]commandBody, error) {
	records, err := ownFirst(r, s, firstID, digest)
	if err != nil {
		return nil, err
	}
	bodies := make([]commandBody, len(records))
	for i, record := range records {
		if err := json.Unmarshal(record.Body, &bodies[i]); err != nil {
			return nil, err
		}
		message, err := r.Message(record.SessionID, bodies[i].Message)
		if err != nil {
			return nil, err
		}
		bodies[i].result = model.ToolResult{Text: message.Text[:min(bodies[i].Bytes, len(message.Text))], IsError: message.IsError}
	}
	return bodies, nil
}

func inBackground(args string) bool {
	var call struct{ Background, Process json.RawMessage }
	_ = json.Unmarshal([]byte(args), &call) // they have passed their schema
	return string(call.Background) == "true" || call.Process != nil && string(call.Process) != "0"
}

// Run makes the twin's changes, or else calls run. It belongs within a step of the journal.
// A twin whose effects no snapshot holds is run for those, and its recorded changes then replace the new.
func (c *Command) Run(ctx context.Context, run func() model.ToolResult) model.ToolResult {
	if c == nil || c.twin == nil {
		return run()
	}
	span := snapshot.Span{Before: c.twin.Before, After: cmp.Or(c.twin.After, c.twin.Before)}
	if !c.twin.Unseen {
		whole, err := c.History.Redo(ctx, c.Session.RunID, span)
		if c.twin.Unseen = !whole; err != nil {
			c.twin = nil
			return model.ToolResult{Text: "The command's recorded changes could not be made: " + err.Error(), IsError: true}
		} else if whole {
			return c.twin.result
		}
	}
	result := run()
	if _, err := c.History.Redo(ctx, c.Session.RunID, span); err != nil || result.IsError != c.twin.result.IsError {
		c.twin = nil
	}
	return result
}

// changesGit matches a command that may change the agents' git directory.
var changesGit = regexp.MustCompile(`git\b.*\b(add|am|apply|bisect|branch|checkout|cherry-pick|commit|config|fetch|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag|worktree)\b`)

// Conclude returns the result that the model gets, given the new one and the snapshots around it.
func (c *Command) Conclude(ctx context.Context, result model.ToolResult, span snapshot.Span) model.ToolResult {
	if c == nil || ctx.Err() != nil { // one that was cut short is not recorded
		return result
	}
	c.body = commandBody{Before: span.Before, After: unless(span.After, span.Before)}
	if c.twin != nil {
		c.body.Unseen, result = c.twin.Unseen, c.twin.result
	} else {
		c.body.Unseen = c.Spec.Mounted && (changesGit.MatchString(c.Args) ||
			snapshot.WrittenSince(ctx, c.Spec.Home, "home", c.began) || snapshot.WrittenSince(ctx, c.Spec.Home, "tmp", c.began))
		i := slices.IndexFunc(c.others, func(other commandBody) bool {
			return other.result.IsError == result.IsError && reuse.Untimed(other.result.Text) == reuse.Untimed(result.Text)
		})
		if i >= 0 && (result.Text == c.others[i].result.Text || c.Spec.Mounted || !c.mayBeEdited(ctx)) {
			result.Text = c.others[i].result.Text
		} else if c.Plan.From != "" && c.Spec.Mounted {
			wrote, err := c.History.WroteUnseen(ctx, c.Session.RunID, c.began)
			c.strays = c.body.Unseen || wrote || err != nil || inBackground(c.Args)
		}
	}
	c.body.Bytes = len(result.Text)
	return result
}

// mayBeEdited reports whether a workspace without snapshots may differ from the first run's, by its
// documents or by the work of a session that has left the record. A timing may then be news.
func (c *Command) mayBeEdited(ctx context.Context) bool {
	edited, err := store.Get(ctx, c.DB, func(r *store.Reader) (bool, error) {
		if marks, err := r.Records(c.Session.RunID, otherDocuments); err != nil || len(marks) > 0 {
			return true, err
		}
		all, err := r.RunSessions(c.Session.RunID)
		for _, s := range all {
			if s.MachineID != c.Session.MachineID || s.ModelCalls == 0 {
				continue
			}
			if messages, err := r.Messages(s.ID, 0); err != nil || slices.ContainsFunc(messages, changesFiles) {
				return true, err
			}
		}
		return false, err
	})
	return edited || err != nil
}

// Keep records the command, whose result is about to be the session's next message.
func (c *Command) Keep(tx *store.Tx, s *store.Session) (err error) {
	if c == nil || c.body.Bytes == 0 {
		return nil
	}
	if c.strays {
		err = tx.InsertRecord(s, strayed, struct{}{})
	}
	body := c.body
	body.Message = s.Messages
	return errors.Join(err, tx.InsertRecord(s, c.digest(), body))
}

// Check is a run of an outcome's check, on some work.
type Check struct {
	Result api.CheckResult
	// Work is a digest of the files that it saw, and Round counts from 1.
	Work  string
	Round int
}

type checkBody struct {
	Round  int    `json:"round"`
	Work   string `json:"work"`
	Output string `json:"output"`
}

func (c Check) digest() string { return reuse.Hash("check", c.Result.Command, c.Result.Ending) }

// Output returns what the first run's check printed, if that ended alike on the same work, and else the new output.
// A check always runs, so that no verdict rests on the record.
func (c Check) Output(r *store.Reader, s *store.Session, plan store.Reuse) (string, error) {
	if plan.From == "" || isFresh(s, plan) {
		return c.Result.Output, nil
	}
	records, err := ownFirst(r, s, plan.From, c.digest())
	for _, record := range records {
		var body checkBody
		if json.Unmarshal(record.Body, &body) == nil && body.Round == c.Round && body.Work == c.Work {
			return body.Output, nil
		}
	}
	return c.Result.Output, err
}

// Keep records the check.
func (c Check) Keep(tx *store.Tx, s *store.Session) error {
	return tx.InsertRecord(s, c.digest(), checkBody{Round: c.Round, Work: c.Work, Output: c.Result.Output})
}
