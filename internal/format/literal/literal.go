// Package literal reads the values that models write where JSON is due: JSON
// itself, Python's literals, and JSON with the slips that leave it one meaning.
package literal

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/base/plainjson"
)

const maxDepth = 64

var (
	number    = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?`)
	name      = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*`)
	constants = map[string]string{"true": "true", "True": "true", "false": "false", "False": "false", "null": "null", "None": "null"}
)

// Read returns, as JSON, the value with which a text begins, and the rest of the text.
func Read(text string) (value, rest string, ok bool) {
	r := reader{rest: text}
	ok = r.value(0)
	return r.out.String(), r.rest, ok
}

// Whole returns, as JSON, a text that is one value and nothing else.
func Whole(text string) (value string, ok bool) {
	value, rest, ok := Read(text)
	return value, ok && strings.TrimSpace(rest) == ""
}

// ReadArguments returns, as a JSON object, the keyword arguments with which a
// text begins, as in (path="a", limit=2), and the rest of the text.
func ReadArguments(text string) (object, rest string, ok bool) {
	r := reader{rest: text}
	ok = r.take("(") && r.sequence("{", ")", "}", func() bool { return r.member("=", 0) })
	return r.out.String(), r.rest, ok
}

// Quote returns a string as JSON.
func Quote(s string) string { return string(plainjson.Of(s)) }

type reader struct {
	rest string
	out  strings.Builder
}

// take passes over white space, and then over a token if that comes next.
func (r *reader) take(token string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeftFunc(r.rest, unicode.IsSpace), token)
	return found
}

func (r *reader) value(depth int) bool {
	switch {
	case depth > maxDepth:
		return false
	case r.take("{"):
		return r.sequence("{", "}", "}", func() bool { return r.member(":", depth) })
	case r.take("["):
		return r.sequence("[", "]", "]", func() bool { return r.value(depth + 1) })
	}
	word := name.FindString(r.rest)
	if constant, ok := constants[word]; ok {
		r.out.WriteString(constant)
		return r.take(word)
	}
	if digits := number.FindString(r.rest); digits != "" {
		r.out.WriteString(digits)
		return r.take(digits)
	}
	return r.quoted()
}

// sequence reads items up to end, and writes them between two brackets. A last comma is allowed.
func (r *reader) sequence(opening, end, closing string, item func() bool) bool {
	r.out.WriteString(opening)
	for first := true; !r.take(end); first = false {
		if !first {
			if !r.take(",") {
				return false
			}
			if r.take(end) {
				break
			}
			r.out.WriteString(",")
		}
		if !item() {
			return false
		}
	}
	r.out.WriteString(closing)
	return true
}

func (r *reader) member(separator string, depth int) bool {
	r.take("")
	if key := name.FindString(r.rest); key != "" {
		r.take(key)
		r.out.WriteString(Quote(key))
	} else if !r.quoted() {
		return false
	}
	r.out.WriteString(":")
	return r.take(separator) && r.value(depth+1)
}

// quoted reads a string in double, single or triple quotes, which may span lines.
func (r *reader) quoted() bool {
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if r.take(quote) {
			return r.until(quote)
		}
	}
	return false
}

func (r *reader) until(quote string) bool {
	r.out.WriteString(`"`)
	for r.rest != "" && !strings.HasPrefix(r.rest, quote) {
		char, size := utf8.DecodeRuneInString(r.rest)
		written := r.rest[:size]
		switch {
		case strings.HasPrefix(r.rest, `\'`):
			written, size = "'", 2
		case char == '\\':
			size = escapeLength(r.rest)
			if written = r.rest[:size]; size == 0 {
				return false // it could stand for itself, or for what Python makes of it
			}
		case char == '"' || char < ' ':
			written = Quote(written)
			written = written[1 : len(written)-1]
		}
		r.out.WriteString(written)
		r.rest = r.rest[size:]
	}
	r.out.WriteString(`"`)
	return r.take(quote)
}

// escapeLength returns the length of the JSON escape with which a text begins, or 0.
func escapeLength(text string) int {
	if len(text) >= 2 && strings.IndexByte(`"\/bfnrt`, text[1]) >= 0 {
		return 2
	}
	if len(text) >= 6 && text[1] == 'u' {
		if _, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return 6
		}
	}
	return 0
}
