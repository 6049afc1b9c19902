package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/progress"
)

// Placement says where the lead's own agents go. Any other goes in its owner's window.
type Placement string

// The placements.
const (
	Tab     Placement = "tab"     // one window for them all
	Subtree Placement = "subtree" // a window for each
	Split   Placement = "split"   // the caller's window
)

const (
	// maxPanes bounds the processes that watching costs.
	maxPanes = 32
	// No split leaves a pane smaller than this.
	leastWidth, leastHeight = 24, 5
	closePatience           = 5 * time.Second
)

var errNoRoom = errors.New("there is no room for another pane: enlarge the window, or close one")

// Placer opens the panes of one lead's agents. It is safe for concurrent use.
type Placer struct {
	placement Placement
	lead      string
	caller    string // the pane of this process
	command   func(sessionID string) []string

	mu sync.Mutex
	// seats has each agent that has had a pane, though a person may have closed it.
	seats map[string]*pane
	// unseated has the agents for which there was no room.
	unseated map[string]bool
	finished int    // how many agents had finished when they were last tried
	tab      string // the window of Tab
	panes    []pane // as tmux last listed them
	closed   bool
}

// New returns a Placer for the agents under the session lead. Command gives the
// program, with at least one argument, that shows a session.
func New(ctx context.Context, getenv func(string) string, placement Placement, lead string, command func(sessionID string) []string) (*Placer, error) {
	p := &Placer{
		placement: placement, lead: lead, caller: getenv("TMUX_PANE"), command: command,
		seats: map[string]*pane{}, unseated: map[string]bool{},
	}
	return p, p.look(ctx)
}

// Inside reports whether this process runs in a pane.
func Inside(getenv func(string) string) bool {
	return getenv("TMUX") != "" && getenv("TMUX_PANE") != ""
}

// Place opens a pane for each agent that has never had one. Where there is no
// room, an agent at work takes the place of one that has finished.
func (p *Placer) Place(ctx context.Context, run api.Run) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	agents := agentsOf(run, p.lead)
	finished := len(slices.DeleteFunc(slices.Clone(agents), func(a agent) bool { return !progress.Done(a.RunSession) }))
	mayHaveRoom := finished != p.finished
	p.finished = finished
	looked, leftOut := false, 0
	for _, a := range agents {
		done := progress.Done(a.RunSession)
		if p.closed || p.seats[a.ID] != nil || p.unseated[a.ID] && (done || !mayHaveRoom) {
			continue
		}
		if !looked {
			if err := p.look(ctx); err != nil {
				return err
			}
			looked = true
		}
		err := p.seat(ctx, a, agents, !done)
		if errors.Is(err, errNoRoom) && !done && !p.unseated[a.ID] {
			leftOut++
		}
		if p.unseated[a.ID] = err != nil; err != nil && !errors.Is(err, errNoRoom) {
			return err
		}
	}
	if leftOut > 0 {
		return fmt.Errorf("%s got no pane: make room, then select one here and press o", display.Count(leftOut, "agent"))
	}
	return nil
}

// Visit goes to an agent's pane, and opens one if it has none.
func (p *Placer) Visit(ctx context.Context, run api.Run, sessionID string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	agents := agentsOf(run, p.lead)
	i := slices.IndexFunc(agents, func(a agent) bool { return a.ID == sessionID })
	if i < 0 || p.closed {
		return errors.New("only the agents under the watched session have panes")
	}
	if err := p.look(ctx); err != nil {
		return err
	}
	if _, open := p.paneOf(sessionID); !open {
		if err := p.seat(ctx, agents[i], agents, true); err != nil {
			return err
		}
	}
	return focus(ctx, p.seats[sessionID].id)
}

// Close closes the panes that are still open, wherever they have been moved.
func (p *Placer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	for _, seat := range p.seats {
		_, _ = run(ctx, "kill-pane", "-t", seat.id) // it may be gone, and if not it ends with this process
	}
}

// look learns where the panes are now, since a person may have moved or closed any.
func (p *Placer) look(ctx context.Context) (err error) {
	if p.panes, err = listPanes(ctx); err != nil {
		return err
	}
	for _, seat := range p.seats {
		if now, open := p.find(seat.id); open {
			*seat = now
		}
	}
	return nil
}

func (p *Placer) find(paneID string) (pane, bool) {
	i := slices.IndexFunc(p.panes, func(found pane) bool { return found.id == paneID })
	if i < 0 {
		return pane{}, false
	}
	return p.panes[i], true
}

func (p *Placer) paneOf(sessionID string) (pane, bool) {
	return p.find(cmp.Or(p.seats[sessionID], new(pane)).id)
}

// seat opens a pane for a. If it may evict, it closes finished agents' panes to make room.
func (p *Placer) seat(ctx context.Context, a agent, agents []agent, evict bool) error {
	for {
		window, name := p.windowFor(a)
		where, fits := p.roomIn(window, name)
		crowded := p.count() >= maxPanes
		if fits && !crowded {
			return p.open(ctx, a, where)
		}
		i := slices.IndexFunc(agents, func(other agent) bool {
			seat, open := p.paneOf(other.ID)
			return open && progress.Done(other.RunSession) && (fits || seat.window == window)
		})
		if i < 0 || !evict {
			return errNoRoom
		}
		if _, err := run(ctx, "kill-pane", "-t", p.seats[agents[i].ID].id); err != nil {
			return err
		}
		delete(p.seats, agents[i].ID) // so that it gets another if it is given more work
		p.unseated[agents[i].ID] = true
		if err := p.look(ctx); err != nil {
			return err
		}
	}
}

func (p *Placer) count() (open int) {
	for id := range p.seats {
		if _, found := p.paneOf(id); found {
			open++
		}
	}
	return open
}

// open runs a's view where the command where, which lacks only that, puts it.
func (p *Placer) open(ctx context.Context, a agent, where []string) error {
	made, err := run(ctx, slices.Concat(where, []string{"-d", "-P", "-F", "#{pane_id} #{window_id}", "--"}, p.command(a.ID))...)
	if err != nil {
		return err
	}
	seat := new(pane)
	seat.id, seat.window, _ = strings.Cut(made, " ")
	p.seats[a.ID] = seat
	if where[0] == "new-window" {
		p.tab = seat.window
		// An owner with no pane counts as being here, so that its other agents follow.
		for _, owner := range a.owners {
			if known := p.seats[owner.ID]; known != nil {
				known.window = seat.window
			}
		}
	}
	_, _ = run(ctx, "select-pane", "-t", seat.id, "-T", title(progress.Name(a.RunSession))) // fails only if it has closed already
	return p.look(ctx)
}

func focus(ctx context.Context, paneID string) error {
	if _, err := run(ctx, "select-window", "-t", paneID); err != nil {
		return err
	}
	_, err := run(ctx, "select-pane", "-t", paneID)
	return err
}
