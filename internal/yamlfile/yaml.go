package yamlfile

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/cadre/cadre/internal/strictjson"
)

func parseYAML(name, text string) ([]*Node, error) {
	tokens := lexer.Tokenize(text)
	if line, ok := excessiveNesting(tokens); ok {
		return nil, tooDeep(name, line)
	}
	// The converter reports repeated keys itself, in plainer words.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(name, text, err)
	}
	c := converter{name: name, anchors: map[string]*Node{}}
	var roots []*Node
	for _, doc := range file.Docs {
		root, err := c.value(doc.Body, 0)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// excessiveNesting finds runs such as [[[[ and - - - - before the parser does,
// whose memory grows with the square of their length.
func excessiveNesting(tokens token.Tokens) (line int, found bool) {
	brackets, markers := 0, 0
	for _, t := range tokens {
		if t.Position.Line != line {
			line, markers = t.Position.Line, 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			markers++
		default:
		}
		if brackets+markers > strictjson.MaxDepth {
			return line, true
		}
	}
	return 0, false
}

func syntaxError(name, text string, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return errorAt(name, 1, "invalid YAML")
	}
	lines := strings.Split(text, "\n")
	number := min(max(syntax.GetToken().Position.Line, 1), len(lines))
	line := lines[number-1]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if strings.Contains(indent, "\t") {
		return errorAt(name, number, "invalid YAML: a tab indents this line; indent with spaces")
	}
	return errorAt(name, number, `invalid YAML: %s; check the indentation, and put quotes around text that has ": " or starts with a symbol`,
		syntax.GetMessage())
}
