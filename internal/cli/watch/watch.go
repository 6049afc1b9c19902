// Package watch is the full-screen view of a run: the tree of its agents, the
// conversation of the one selected, and the keys that steer or answer it.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/progress"
)

const frameInterval = 100 * time.Millisecond

// lineEnds keeps pasted lines apart, which a terminal ends with a carriage return.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Options say what to show, and where.
type Options struct {
	Client *client.Client
	// Screen is the terminal's, for its styles.
	Screen *display.Screen
	// Run is the run as it was last seen, and Selected one of its sessions.
	Run      api.Run
	Selected string
	// Alone shows only the selected session, and leaves once nothing listens at its client's address.
	Alone bool
	// Panes, if set, gives the agents views of their own.
	Panes Panes
}

// Panes keeps a view of each agent somewhere else. Its errors are shown, and end nothing.
type Panes interface {
	// Place opens a view of each agent of run that has not had one.
	Place(ctx context.Context, run api.Run) error
	// Visit goes to the view of one session, and opens it if need be.
	Visit(ctx context.Context, run api.Run, sessionID string) error
}

// Show runs the view on a terminal until the person leaves it or ctx ends, and
// returns the run as it then was.
func Show(ctx context.Context, in io.Reader, out io.Writer, options Options) (api.Run, error) {
	showing, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(showing, options)
	program := tea.NewProgram(m, tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, program.Quit)()
	_, err := program.Run()
	if ctx.Err() != nil {
		return m.Run, ctx.Err()
	}
	return m.Run, cmp.Or(m.fatal, err)
}

// model is the state of the view. Only bubbletea's loop touches it.
type model struct {
	Options
	ctx           context.Context
	width, height int

	runs   *feed[api.Run]
	nodes  []progress.Node
	outage error // why the run cannot be seen just now
	fatal  error

	events     *feed[api.Event]
	transcript *transcript
	reading    scroll
	zoomed     bool
	unfolded   bool

	form   *form
	notice display.Cell
	// settled is the need last dealt with here, which the run may go on showing for a moment.
	settled *need
	// busy is set while a request of the person's is in flight.
	busy bool

	spun               time.Duration
	spinning           bool
	placing, misplaced bool
}

type (
	tick struct{}
	// placed reports on Panes.Place.
	placed struct{ err error }
)

func newModel(ctx context.Context, options Options) *model {
	return &model{Options: options, ctx: ctx, nodes: progress.Nest(options.Run.Sessions), zoomed: options.Alone, transcript: new(transcript)}
}

func (m *model) Init() tea.Cmd {
	c, runID := m.Client, m.Run.ID
	m.runs = newFeed(m.ctx, func(ctx context.Context) iter.Seq2[api.Run, error] { return Runs(ctx, c, runID) })
	return tea.Batch(await(m.runs), m.read(m.Selected))
}

func await[T any](f *feed[T]) tea.Cmd { return func() tea.Msg { return f.next() } }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		if m.form != nil && !m.busy {
			m.form.edit(tea.PasteMsg{Content: display.Clean(lineEnds.Replace(msg.Content))})
		}
	case batch[api.Run]:
		cmd = m.takeRuns(msg)
	case batch[api.Event]:
		cmd = m.takeEvents(msg)
	case outcome:
		m.takeOutcome(msg)
	case tick:
		m.spun, m.spinning = m.spun+frameInterval, false
	case placed:
		if m.placing = false; msg.err != nil {
			m.complain(msg.err)
		}
	}
	return m, tea.Batch(cmd, m.spin(), m.place())
}

func (m *model) takeRuns(b batch[api.Run]) tea.Cmd {
	if len(b.items) == 0 {
		return nil
	}
	latest := b.items[len(b.items)-1]
	if m.outage = latest.err; m.outage != nil {
		if _, unreachable := errors.AsType[*net.OpError](m.outage); m.Alone && unreachable || !Passing(m.outage) {
			m.fatal = fmt.Errorf("lost sight of %s: %w", m.Run.ID, m.outage)
			return tea.Quit
		}
		return await(m.runs)
	}
	m.Run, m.nodes, m.misplaced = latest.value, progress.Nest(latest.value.Sessions), true
	m.dropStaleForm()
	return await(m.runs)
}

// read selects a session, and follows its conversation.
func (m *model) read(sessionID string) tea.Cmd {
	if m.events != nil {
		if sessionID == m.Selected {
			return nil
		}
		m.events.stop()
	}
	c := m.Client
	m.Selected = sessionID
	m.transcript, m.reading = &transcript{speaker: display.OneLine(progress.Name(m.selected()))}, scroll{following: true}
	m.events = newFeed(m.ctx, func(ctx context.Context) iter.Seq2[api.Event, error] { return events(ctx, c, sessionID) })
	return await(m.events)
}

func (m *model) takeEvents(b batch[api.Event]) tea.Cmd {
	if b.from != m.events || len(b.items) == 0 {
		return nil
	}
	for _, event := range b.items {
		if event.err == nil {
			m.transcript.add(event.value, m.sender)
		} else if !Passing(event.err) { // the run's feed reports an outage
			m.complain(event.err)
		}
	}
	return await(m.events)
}

// spin asks for the next frame of the spinners. A run at rest draws nothing.
func (m *model) spin() tea.Cmd {
	if m.spinning || m.Run.Quiet || m.outage != nil || m.treeHeight() == 0 {
		return nil
	}
	m.spinning = true
	return tea.Tick(frameInterval, func(time.Time) tea.Msg { return tick{} })
}

// place brings the panes up to date, one call at a time.
func (m *model) place() tea.Cmd {
	if m.Panes == nil || m.placing || !m.misplaced {
		return nil
	}
	m.placing, m.misplaced = true, false
	run := m.Run
	return func() tea.Msg { return placed{m.Panes.Place(m.ctx, run)} }
}

func (m *model) session(id string) (api.RunSession, bool) {
	i := slices.IndexFunc(m.Run.Sessions, func(s api.RunSession) bool { return s.ID == id })
	if i < 0 {
		return api.RunSession{}, false
	}
	return m.Run.Sessions[i], true
}

func (m *model) selected() api.RunSession {
	s, _ := m.session(m.Selected)
	return s
}

// sender names whoever a message is from.
func (m *model) sender(from string) string {
	if s, found := m.session(from); found {
		return display.OneLine(progress.Name(s))
	}
	switch from {
	case "":
		return "a person"
	case m.Run.BoardID:
		return "the board"
	default:
		return "Cadre"
	}
}

func (m *model) complain(err error) {
	if !errors.Is(err, context.Canceled) {
		m.notice = display.Cell{Text: err.Error(), Style: display.Red}
	}
}
