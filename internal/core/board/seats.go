package board

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// keepsBoard reports whether an agent's board is in use. One that is not keeps
// its cards, and seats nobody.
func keepsBoard(owner store.Agent) bool {
	return owner.Spec.Multiagent.Board && owner.DeletedAt.IsZero()
}

// seatedVersion returns the version at which an agent works as crew on an
// owner's board, or 0 if it has no seat there.
func seatedVersion(owner store.Agent, agentID string) int {
	roster := owner.Spec.Multiagent.Agents
	switch i := slices.IndexFunc(roster, func(e api.RosterEntry) bool { return e.ID == agentID }); {
	case !keepsBoard(owner) || agentID == "":
		return 0
	case agentID == owner.ID:
		return owner.Version
	case i >= 0:
		return roster[i].Version
	default:
		return 0
	}
}

// member finds a seated agent by its name or id. "" is nobody.
func member(r *store.Reader, owner store.Agent, ref string) (card.Member, error) {
	lookUp := r.AgentNamed
	switch {
	case ref == "":
		return card.Member{}, nil
	case ref == team.Self:
		ref, lookUp = owner.ID, r.Agent
	case id.Agent.Names(ref):
		lookUp = r.Agent
	}
	a, err := lookUp(ref)
	if err != nil && !errors.Is(err, store.ErrNotFound) || seatedVersion(owner, a.ID) > 0 {
		return card.Member{ID: a.ID, Name: a.Spec.Name}, err
	}
	names := []string{owner.Spec.Name}
	for _, entry := range owner.Spec.Multiagent.Agents {
		if entry.Type == api.EntryAgent {
			seated, err := r.Agent(entry.ID)
			if err != nil {
				return card.Member{}, err
			}
			names = append(names, seated.Spec.Name)
		}
	}
	return card.Member{}, refusal.New(card.UnknownMember, "%q has no seat at this board. Those who do: %s.", text.Clip(ref, 100), strings.Join(names, ", "))
}

// ownerIn returns the board's owner, and so its roster, as a run has them.
func (b *locked) ownerIn(runID string) (store.Agent, error) { return b.tx.AsIn(runID, b.owner) }

// memberIn is member on the roster that a run has.
func (b *locked) memberIn(runID, ref string) (card.Member, error) {
	owner, err := b.ownerIn(runID)
	if err != nil {
		return card.Member{}, err
	}
	return member(b.tx.Reader, owner, ref)
}

// Seat gives a new session its board, if its agent has a seat anywhere: the
// board that started it or its owner, else its own, else the oldest.
func Seat(r *store.Reader, s *store.Session, ownerBoardID string) error {
	boards, err := boardsThatMaySeat(r, s)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(boards, func(b card.Board) bool { return b.ID == s.BoardID || b.ID == ownerBoardID }); i > 0 {
		boards = slices.Insert(boards, 0, boards[i])
	}
	for _, b := range boards {
		owner, err := r.AgentIn(s.RunID, b.AgentID)
		if err != nil {
			return err
		}
		if seatedVersion(owner, s.AgentID) > 0 && (s.BoardID == "" || s.BoardID == b.ID) {
			s.BoardID, s.BoardSeen = b.ID, b.Seq
			break
		}
	}
	return nil
}

// boardsThatMaySeat returns a session's own board, and then, oldest first, those whose owner names its agent or is pinned by its run.
func boardsThatMaySeat(r *store.Reader, s *store.Session) ([]card.Board, error) {
	boards, boardsErr := r.BoardsSeating(s.AgentID)
	pins, err := r.PinsOf(s.RunID)
	if err := cmp.Or(boardsErr, err); err != nil {
		return nil, err
	}
	for agentID := range pins {
		if b, err := r.BoardOf(agentID); err == nil {
			boards = append(boards, b)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	slices.SortFunc(boards, func(a, b card.Board) int { return cmp.Compare(a.ID, b.ID) })
	own, err := r.BoardOf(s.AgentID)
	if errors.Is(err, store.ErrNotFound) {
		return boards, nil
	}
	return slices.Insert(boards, 0, own), err
}

// actorOf returns a session as it acts on its board, if it is still seated there.
func actorOf(r *store.Reader, owner store.Agent, s *store.Session) (card.Actor, error) {
	if seatedVersion(owner, s.AgentID) == 0 {
		return card.Actor{}, refusal.New(card.NoBoard, "You no longer have a seat at a board. Give your answer in text.")
	}
	self, memberErr := member(r, owner, s.AgentID)
	run, runErr := r.Run(s.RunID)
	by := card.Actor{
		Author: s.ID, Member: self, RunID: s.RunID, Item: s.Options.DocumentScope,
		Owner:     s.AgentID == owner.ID && s.Role == api.RoleCoordinator,
		Requester: (s.ID == run.SessionID || s.Options.BatchID != "") && s.Options.CardID == "" && !s.Options.Digest, Untrusted: run.Untrusted,
	}
	if s.Options.Goal.IsSet() || s.Options.Branch != "" {
		by.SubmitsOnly = s.Options.CardID
	}
	return by, cmp.Or(memberErr, runErr)
}

// Open gives an agent its board. One that it had before comes back with its
// cards, and with the news that was kept.
func Open(tx *store.Tx, agentID string) error {
	b, err := tx.BoardOf(agentID)
	if errors.Is(err, store.ErrNotFound) {
		return tx.InsertBoard(&card.Board{ID: id.Board.New(), AgentID: agentID, CreatedAt: tx.Now})
	}
	if err != nil {
		return err
	}
	return tx.ScheduleWake(store.Wake{Subject: b.ID, Kind: store.WakeSweep, RunID: b.ID, At: tx.Now})
}

// AgentDeleted unassigns an agent's open cards, and says so on each.
func (m Manager) AgentDeleted(tx *store.Tx, a store.Agent) error {
	cards, err := tx.OpenCardsOf(a.ID)
	if err != nil {
		return err
	}
	byBoard := map[string][]card.Card{}
	for _, c := range cards {
		byBoard[c.BoardID] = append(byBoard[c.BoardID], c)
	}
	for _, boardID := range slices.Sorted(maps.Keys(byBoard)) {
		err := m.edit(tx, boardID, func(b *locked) error {
			for _, c := range byBoard[boardID] {
				if _, err := b.comment(c, card.System, "Its assignee, "+a.Spec.Name+", was deleted. Assign it to another."); err != nil {
					return err
				}
				if err := b.record(c, card.Unassign(c), card.System, opAssign); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
