package store

import (
	"cmp"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store/internal/memo"
)

// habits guesses what a session's transaction will read, so that on PostgreSQL all of it
// travels with the lock on its tree. The guess is what the last such one of its agent has read,
// with this session's ids. A wrong one costs a query, and changes no result.
type habits struct {
	mu       sync.Mutex
	sessions *lru.Cache[string, acquaintance]
	byAgent  *lru.Cache[habitKey, habit]
}

// acquaintance is what this process knows of a session without asking.
type acquaintance struct {
	agentID, rootID string
	// ids are its own, its owner's, its run's and that of its last hold.
	ids [4]string
	// stage is what its next transaction is likely to be for.
	stage stage
}

const lastHold = 3

type stage int

const (
	settingUp stage = iota
	settling
	goingOn
)

type habitKey struct {
	agentID string
	thread  bool
	stage   stage
}

func (a acquaintance) habitKey() habitKey {
	return habitKey{a.agentID, a.rootID != a.ids[0], a.stage}
}

type habit struct {
	of    acquaintance
	reads []memo.Read
}

func newHabits() *habits {
	// Neither fails for a size above 0.
	sessions, _ := lru.New[string, acquaintance](8192)
	byAgent, _ := lru.New[habitKey, habit](512)
	return &habits{sessions: sessions, byAgent: byAgent}
}

// Outline is what it takes to guess at a session's transactions. Its ids never change.
type Outline struct {
	AgentID  string `json:"agent_id"`
	RootID   string `json:"root_id"`
	ParentID string `json:"parent_id,omitempty"`
	RunID    string `json:"run_id"`
	SetUp    bool   `json:"set_up,omitempty"`
}

func outlineOf(s *Session) Outline {
	return Outline{AgentID: s.AgentID, RootID: s.RootID, ParentID: s.ParentID, RunID: s.RunID, SetUp: s.SetupID != ""}
}

// meet notes a session, unless its outline is empty. Like the other methods, it does nothing on nil.
func (h *habits) meet(sessionID string, o Outline) {
	if h == nil || o.RootID == "" {
		return
	}
	h.sessions.ContainsOrAdd(sessionID, acquaintance{agentID: o.AgentID, rootID: o.RootID, ids: [4]string{sessionID, o.ParentID, o.RunID}})
	if o.SetUp { // perhaps on another node
		h.change(sessionID, func(a *acquaintance) { a.stage = cmp.Or(a.stage, goingOn) })
	}
}

// noteEntry follows a session's holds.
func (h *habits) noteEntry(e *Entry) {
	h.change(e.SessionID, func(a *acquaintance) {
		if e.State == api.EntryHeld {
			a.ids[lastHold], a.stage = e.ID, settling
		} else if e.ID == a.ids[lastHold] {
			a.stage = goingOn
		}
	})
}

func (h *habits) change(sessionID string, fn func(*acquaintance)) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if a, known := h.sessions.Get(sessionID); known {
		fn(&a)
		h.sessions.Add(sessionID, a)
	}
}

// of returns what is known of a session, or the zero value.
func (h *habits) of(sessionID string) (a acquaintance) {
	if h != nil {
		a, _ = h.sessions.Get(sessionID)
	}
	return a
}

func (h *habits) guess(a acquaintance) []memo.Read {
	last, _ := h.byAgent.Get(a.habitKey())
	reads := slices.Clone(last.reads)
	for i, read := range reads {
		if k := slices.Index(last.of.ids[:], read.Key); k >= 0 && read.Key != "" {
			reads[i].Key = a.ids[k]
		} else if read.Key == last.of.rootID {
			reads[i].Key = a.rootID
		}
	}
	return reads
}

// maxGuesses bounds the cost of a transaction that was unlike the next, such as one that read every thread.
const maxGuesses = 32

// learn notes what a transaction has read. a is its session as it was when that began.
func (h *habits) learn(a acquaintance, recalled []memo.Read) {
	var reads []memo.Read
	for _, read := range recalled {
		if read.Query != lockTree && len(reads) < maxGuesses && !slices.Contains(reads, read) {
			reads = append(reads, read)
		}
	}
	h.byAgent.Add(a.habitKey(), habit{a, reads})
}

// Introduce tells this process of a session, so that its first transaction here can be guessed too.
func (db *DB) Introduce(sessionID string, o Outline) { db.habits.meet(sessionID, o) }
