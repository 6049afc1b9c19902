package strictjson

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/spelling"
)

// maxKeyBytes is how much of a key a refusal repeats.
const maxKeyBytes = 200

// decoder steps through JSON whose syntax is known to be valid.
type decoder struct {
	data   []byte
	tokens *json.Decoder
	path   []string // to the current value, as steps such as ".budget" and "[1]"
}

// rest returns the input from the start of the next value.
func (d *decoder) rest() []byte {
	return bytes.TrimLeft(d.data[d.tokens.InputOffset():], " \t\r\n,:")
}

// peek returns the first byte of the next value, which tells its type.
func (d *decoder) peek() byte { return d.rest()[0] }

// members calls read, which must consume one value, for each key of an object.
func (d *decoder) members(read func(key string) error) error {
	seen := map[string]bool{}
	return d.container(func() error {
		token, err := d.tokens.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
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
	if _, err := d.tokens.Token(); err != nil {
		return err
	}
	for d.tokens.More() {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := d.tokens.Token()
	return err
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
	default:
		return d.tokens.Token()
	}
}

// raw consumes a value of any shape and returns its text.
func (d *decoder) raw() ([]byte, error) {
	start := len(d.data) - len(d.rest())
	if _, err := d.anything(); err != nil {
		return nil, err
	}
	return d.data[start:d.tokens.InputOffset()], nil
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
