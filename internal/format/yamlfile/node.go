package yamlfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
)

// Kind is the JSON type of a Node.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// Node is a value in a file. Aliases are already expanded, so no two parents
// share a node.
type Node struct {
	Kind Kind
	Key  string // in its parent, if that is an Object
	Line int    // of its key if it has one

	Text     string  // a String's value, or the JSON of any other scalar
	Children []*Node // of a List or an Object, in order
}

// Get returns the member of an object with that key, or nil. It may be called
// on nil, so that calls can be chained.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Object {
		return nil
	}
	for _, child := range n.Children {
		if child.Key == key {
			return child
		}
	}
	return nil
}

// Remove deletes those members of an object that have one of the keys.
func (n *Node) Remove(keys ...string) {
	n.Children = slices.DeleteFunc(n.Children, func(child *Node) bool { return slices.Contains(keys, child.Key) })
}

// LineOf returns the line of the value at a path such as agents[1].id, or of
// the nearest thing around it that the file has.
func (n *Node) LineOf(path string) int { return n.Nearest(path).Line }

// Nearest returns the value at a path, or the nearest thing around it.
func (n *Node) Nearest(path string) *Node {
	if path != "" && path[0] != '[' {
		path = "." + path
	}
	found, _ := n.follow(path)
	return found
}

// follow goes as far along path as it can, and returns the rest. Keys may
// contain dots, as in gpt-5 and gpt-5.1, so it tries each one that fits.
func (n *Node) follow(path string) (*Node, string) {
	best, shortest := n, path
	for i, child := range n.Children {
		step := "." + child.Key
		if n.Kind == List {
			step = "[" + strconv.Itoa(i) + "]"
		}
		rest, ok := strings.CutPrefix(path, step)
		if !ok || rest != "" && rest[0] != '.' && rest[0] != '[' {
			continue
		}
		if found, rest := child.follow(rest); len(rest) <= len(shortest) {
			best, shortest = found, rest
		}
	}
	return best, shortest
}

// JSON returns the value as compact JSON.
func (n *Node) JSON() json.RawMessage {
	var out bytes.Buffer
	n.writeJSON(&out)
	return out.Bytes()
}

func (n *Node) writeJSON(out *bytes.Buffer) {
	switch n.Kind {
	case String:
		out.Write(plainjson.Of(n.Text))
	case List, Object:
		brackets := n.brackets()
		out.WriteByte(brackets[0])
		for i, child := range n.Children {
			if i > 0 {
				out.WriteByte(',')
			}
			if n.Kind == Object {
				out.Write(plainjson.Of(child.Key))
				out.WriteByte(':')
			}
			child.writeJSON(out)
		}
		out.WriteByte(brackets[1])
	case Null:
		out.WriteString("null")
	default:
		out.WriteString(n.Text)
	}
}

func (n *Node) brackets() string {
	if n.Kind == List {
		return "[]"
	}
	return "{}"
}
