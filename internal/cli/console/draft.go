package console

import (
	"bufio"
	"io"
	"strings"
	"unicode"
)

// A key is one character, or one escape sequence.
const (
	keyInterrupt  = "\x03"
	keyEnd        = "\x04"
	keyEraseLine  = "\x15"
	keyEraseWord  = "\x17"
	keyBackspace  = "\x7f"
	keyPasteStart = "\x1b[200~"
	keyPasteEnd   = "\x1b[201~"
)

func readKey(in *bufio.Reader) (string, error) {
	r, _, err := in.ReadRune()
	key := string(r)
	if r != '\x1b' || in.Buffered() == 0 { // a sequence arrives at once, unlike the Esc key
		return key, err
	}
	for {
		b, err := in.ReadByte()
		key += string(rune(b))
		opens := len(key) == 2 && (b == '[' || b == 'O')
		if err != nil || !opens && (len(key) == 2 || b >= '@') {
			return key, err
		}
	}
}

// draft is a line being typed. It has the editing keys of a terminal's own line mode.
type draft struct {
	text    []rune
	pasting bool // line breaks are part of the text
}

// press applies a key, and reports whether a Line came of it.
func (d *draft) press(key string) (Line, bool) {
	before := string(d.text)
	switch key {
	case keyInterrupt:
		return Line{Err: ErrInterrupted}, true
	case keyEnd:
		return Line{Err: io.EOF}, before == ""
	case keyPasteStart, keyPasteEnd:
		d.pasting = key == keyPasteStart
	case "\r", "\n":
		if !d.pasting {
			d.text = nil
			return Line{Text: before}, true
		}
		d.text = append(d.text, '\n')
	case keyBackspace, "\b":
		d.text = d.text[:max(len(d.text)-1, 0)]
	case keyEraseWord:
		inWord := func(r rune) bool { return !unicode.IsSpace(r) }
		d.text = []rune(strings.TrimRightFunc(strings.TrimRightFunc(before, unicode.IsSpace), inWord))
	case keyEraseLine:
		d.text = nil
	default:
		if r := []rune(key)[0]; r == '\t' || !unicode.IsControl(r) {
			d.text = append(d.text, r)
		}
	}
	return Line{}, before != "" && len(d.text) == 0
}
