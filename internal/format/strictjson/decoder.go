package strictjson

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/spelling"
)

// maxKeyBytes is how much of a key a refusal repeats.
const maxKeyBytes = 200

// decoder steps through JSON whose syntax is known to be valid. It only finds where each value
// ends, since a json.Decoder would copy every text several times.
type decoder struct {
	rest []byte
	path []string // to the current value, as steps such as ".budget" and "[1]"
}

const between = " \t\r\n,:"

// peek returns the first byte of the next value, which tells its type, or the bracket that closes a container.
func (d *decoder) peek() byte {
	d.rest = bytes.TrimLeft(d.rest, between)
	return d.rest[0]
}

// token consumes a value that is no container, and returns it as it is written.
func (d *decoder) token() (written []byte) {
	var size int
	if d.peek() == '"' {
		size = plainjson.ClosingQuote(d.rest, 1) + 1
	} else if size = bytes.IndexAny(d.rest, between+"]}"); size < 0 {
		size = len(d.rest)
	}
	written, d.rest = d.rest[:size], d.rest[size:]
	return written
}

// text consumes a string.
func (d *decoder) text() (text string, err error) {
	written := d.token()
	if bytes.IndexByte(written, '\\') < 0 {
		return string(written[1 : len(written)-1]), nil
	}
	err = json.Unmarshal(written, &text)
	return text, err
}

// members calls read, which must consume one value, for each key of an object.
func (d *decoder) members(read func(key string) error) error {
	seen := map[string]bool{}
	return d.container(func() error {
		key, err := d.text()
		if err != nil {
			return err
		}
		defer d.enter("." + spelling.Clip(key, maxKeyBytes))()
		if seen[key] {
			return d.refuse("given twice; keep one")
		}
		seen[key] = true
		return read(key)
	})
}

// items calls read, which must consume one value, for each item of a list.
func (d *decoder) items(read func() error) error {
	index := 0
	return d.container(func() error {
		defer d.enter("[" + strconv.Itoa(index) + "]")()
		index++
		return read()
	})
}

func (d *decoder) container(next func() error) error {
	if len(d.path) >= MaxDepth {
		return d.refuse("nested more than %d levels deep; flatten it", MaxDepth)
	}
	for d.rest = d.rest[1:]; d.peek() != '}' && d.peek() != ']'; {
		if err := next(); err != nil {
			return err
		}
	}
	d.rest = d.rest[1:]
	return nil
}

func (d *decoder) enter(step string) (leave func()) {
	d.path = append(d.path, step)
	return func() { d.path = d.path[:len(d.path)-1] }
}

// anything consumes a value of any shape.
func (d *decoder) anything() (any, error) {
	switch d.peek() {
	case '{':
		object := map[string]any{}
		err := d.members(func(key string) (err error) {
			object[key], err = d.anything()
			return err
		})
		return object, err
	case '[':
		list := []any{}
		err := d.items(func() error {
			item, err := d.anything()
			list = append(list, item)
			return err
		})
		return list, err
	case '"':
		return d.text()
	case 't', 'f':
		return d.token()[0] == 't', nil
	case 'n':
		d.token()
		return nil, nil
	default:
		return json.Number(d.token()), nil
	}
}

// skip consumes a value of any shape, and keeps nothing of it.
func (d *decoder) skip() error {
	switch d.peek() {
	case '{':
		return d.members(func(string) error { return d.skip() })
	case '[':
		return d.items(d.skip)
	default:
		d.token()
		return nil
	}
}

// raw consumes a value of any shape and returns its text.
func (d *decoder) raw() ([]byte, error) {
	d.peek()
	from := d.rest
	err := d.skip()
	return from[:len(from)-len(d.rest)], err
}

func (d *decoder) refuse(format string, args ...any) error {
	param := strings.TrimPrefix(strings.Join(d.path, ""), ".")
	if param == "" {
		return fault.New(api.CodeValidationFailed, format, args...)
	}
	return fault.Invalid(param, format, args...)
}

// mismatch refuses the next value for its type. It never repeats the value,
// which may be a secret in the wrong place.
func (d *decoder) mismatch(want string) error {
	got, fix := "a number", ""
	switch d.peek() {
	case '{':
		got = "an object"
	case '[':
		got = "a list"
	case '"':
		got = "text"
	case 't':
		got = "true"
	case 'f':
		got = "false"
	case 'n':
		got = "null"
	}
	switch first := d.peek(); {
	case first == '{' || first == '[' || first == 'n':
	case want == wantText:
		fix = "; put it in quotes"
	case want == wantList:
		fix = "; put it in [brackets]"
	case first == '"' && want != wantObject:
		fix = "; write it plainly, without quotes or units"
	}
	return d.refuse("want %s, got %s%s", want, got, fix)
}
