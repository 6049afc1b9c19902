// Package console takes lines from a person while the program goes on writing.
// On a terminal it keeps the line being typed on the last row, under all output.
package console

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"github.com/cadre/cadre/internal/cli/display"
)

const prompt = "› "

// ErrInterrupted stands for Ctrl-C, which is no signal while a Console listens.
var ErrInterrupted = errors.New("interrupted")

// Line is what a person entered, or why there will be no more: io.EOF, or
// ErrInterrupted. An empty one comes whenever a draft is abandoned.
type Line struct {
	Text string
	Err  error
}

// Console is the input of a conversation.
type Console struct {
	in       io.Reader
	screen   *display.Screen
	maxBytes int
	lines    chan Line
	release  func() // nil unless it holds a terminal

	mu      sync.Mutex
	editing bool // the terminal is raw, and its last row is the draft's
	draft   draft
}

// New reads in, and draws on screen. A piped line may be up to maxBytes long.
func New(in io.Reader, screen *display.Screen, maxBytes int) *Console {
	// The buffer keeps a line that is entered just as the terminal is released.
	return &Console{in: in, screen: screen, maxBytes: maxBytes, lines: make(chan Line, 1)}
}

// Lines delivers the input.
func (c *Console) Lines() <-chan Line { return c.lines }

// Listen starts reading. On a terminal it may be called again after Release.
func (c *Console) Listen() error {
	file, ok := c.in.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		go c.scan(c.in, nil) // a read of a pipe cannot be called off: this ends with the process
		return nil
	}
	reader, err := cancelreader.NewReader(file)
	if err != nil {
		return fmt.Errorf("read the terminal: %w", err)
	}
	read, restore := c.scan, func() {}
	if c.screen.CanRedraw() {
		if restore, err = c.startEditing(int(file.Fd())); err != nil {
			return errors.Join(err, reader.Close())
		}
		read = c.edit
	}
	released := make(chan struct{})
	var reading sync.WaitGroup
	reading.Go(func() { read(reader, released) })
	c.release = func() {
		close(released)
		if reader.Cancel() {
			reading.Wait()
		}
		reader.Close()
		restore()
	}
	return nil
}

// Release gives a terminal back as it was.
func (c *Console) Release() {
	if c.release != nil {
		c.release()
		c.release = nil
	}
}

func (c *Console) startEditing(fd int) (restore func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, fmt.Errorf("read the terminal: %w", err)
	}
	c.editing = true
	c.screen.Raw(ansi.SetModeBracketedPaste + c.row())
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.editing = false
		c.screen.Raw(clearRow + ansi.ResetModeBracketedPaste)
		_ = term.Restore(fd, before) // fails only if the terminal is gone
	}, nil
}

// scan delivers lines that need no editing.
func (c *Console) scan(in io.Reader, released <-chan struct{}) {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, c.maxBytes)
	for scanner.Scan() {
		c.deliver(Line{Text: scanner.Text()}, released)
	}
	if err := scanner.Err(); err == nil {
		c.deliver(Line{Err: io.EOF}, released)
	} else if !errors.Is(err, cancelreader.ErrCanceled) {
		c.deliver(Line{Err: fmt.Errorf("read standard input: %w", err)}, released)
	}
}

// edit applies each key to the draft, and delivers the lines that come of it.
func (c *Console) edit(in io.Reader, released <-chan struct{}) {
	keys := bufio.NewReader(in)
	for {
		key, err := readKey(keys)
		if err != nil {
			if !errors.Is(err, cancelreader.ErrCanceled) {
				c.deliver(Line{Err: ErrInterrupted}, released) // the terminal has gone, so nobody watches the work
			}
			return
		}
		c.mu.Lock()
		line, entered := c.draft.press(key)
		if keys.Buffered() == 0 {
			c.screen.Raw(c.row())
		}
		c.mu.Unlock()
		if entered {
			c.deliver(line, released)
		}
	}
}

func (c *Console) deliver(line Line, released <-chan struct{}) {
	select {
	case c.lines <- line:
	case <-released:
	}
}

// Drafting reports whether a line is partly typed.
func (c *Console) Drafting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.draft.text) > 0
}

// Echo leaves an entered line on the screen, if the editor took it away.
func (c *Console) Echo(line string) {
	if c.release != nil && c.screen.CanRedraw() {
		c.Above(c.screen).Prose(display.Bold, prompt+line)
	}
}

const clearRow = "\r" + ansi.EraseLineRight

// row draws the prompt and as much of the draft's end as fits on one row.
func (c *Console) row() string {
	width, _ := c.screen.Size()
	shown := strings.NewReplacer("\n", "↵", "\t", " ").Replace(string(c.draft.text))
	// One column is the cursor's, and one is for a wide character that is cut in two.
	if over := ansi.StringWidth(prompt+shown) + 2 - width; over > 0 {
		shown = ansi.TruncateLeft(shown, over+1, "…")
	}
	return clearRow + c.screen.Paint(display.Bold, prompt) + display.Clean(shown)
}

// Above returns a screen that writes whole lines to another above the draft.
func (c *Console) Above(screen *display.Screen) *display.Screen {
	return screen.Through(above{c, screen})
}

type above struct {
	console *Console
	screen  *display.Screen
}

func (a above) Write(data []byte) (int, error) {
	a.console.mu.Lock()
	defer a.console.mu.Unlock()
	text := string(data)
	if a.console.editing {
		text = clearRow + strings.ReplaceAll(text, "\n", "\r\n") + a.console.row()
	}
	a.screen.Raw(text)
	return len(data), a.screen.Err()
}
