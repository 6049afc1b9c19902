package launch

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/machine"
)

const half = machine.KeptOutputBytes / 2

// output keeps the start and the end of what a command prints.
type output struct {
	head, tail []byte
	total      int64
	// overflow is called for each write past machine.MaxOutputBytes.
	overflow func()
}

func (o *output) Write(p []byte) (int, error) {
	if o.total += int64(len(p)); o.total > machine.MaxOutputBytes {
		o.overflow()
	}
	room := min(half-len(o.head), len(p))
	o.head = append(o.head, p[:room]...)
	o.tail = append(o.tail, p[room:]...)
	if extra := len(o.tail) - half; extra > 0 {
		o.tail = append(o.tail[:0], o.tail[extra:]...)
	}
	return len(p), nil
}

func (o *output) text() (s string, omitted int64) {
	s = string(o.head)
	if omitted = o.total - int64(len(o.head)+len(o.tail)); omitted > 0 {
		s += fmt.Sprintf("\n[… %d bytes cut from the middle …]\n", omitted)
	}
	// A one-byte replacement keeps the text within its bound.
	return strings.ToValidUTF8(strings.ReplaceAll(s+string(o.tail), "\x00", "?"), "?"), omitted
}
