package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/internal/rules/score"
)

// expectation is a case's expected fields.
type expectation map[string]expectedValue

type expectedValue struct {
	gjson.Result
	// isCell is set for a table's cell, which is a text whatever it stands for.
	isCell bool
}

// addObject adds the fields of a text, if it is a JSON object.
func (e expectation) addObject(text string) bool {
	object := gjson.Parse(text)
	if !json.Valid([]byte(text)) || !object.IsObject() {
		return false
	}
	for name, value := range object.ForEach {
		e[name.Str] = expectedValue{Result: value}
	}
	return true
}

// column is what is known of one expected field.
type column struct {
	// isNumber and isText are set if every text in it is read as such.
	isNumber, isText bool
	texts            []string
	mark             score.Mark
}

var dottedDigits = regexp.MustCompile(`^\d+(\.\d+)*$`)

// settle gives the items their expected fields, each with the type that the schemas or else its column give it.
func (s caseSet) settle(schemas []json.RawMessage) error {
	columns := s.columns(schemas)
	for i, expected := range s.expected {
		fields := map[string]json.RawMessage{}
		for _, name := range slices.Sorted(maps.Keys(expected)) {
			value, err := columns[name].read(expected[name])
			if err != nil {
				which := strconv.Itoa(i + 1)
				if s.documents != nil {
					which = s.documents[i].Name
				}
				return fmt.Errorf("case %s expects %s to be %q, %w", which, name, expected[name].Str, err)
			}
			fields[name] = json.RawMessage(value)
		}
		if len(fields) > 0 {
			s.items[i].Expected, _ = json.Marshal(fields) // each value is JSON
		}
	}
	return nil
}

func (s caseSet) columns(schemas []json.RawMessage) map[string]*column {
	columns := map[string]*column{}
	for _, expected := range s.expected {
		for name, value := range expected {
			if columns[name] == nil {
				columns[name] = declaredColumn(schemas, name)
			}
			if c := columns[name]; value.isCell || value.Type == gjson.String && c.isNumber {
				isCode := dottedDigits.MatchString(value.Str) && !isNumeral(value.Str) // such as 02134 or 1.2.3
				c.texts, c.isText = append(c.texts, value.Str), !c.isNumber && (c.isText || isCode)
			}
		}
	}
	var numeric []string
	for _, c := range columns {
		if !c.isText {
			numeric = append(numeric, c.texts...)
		}
	}
	usual, both := score.MarkOf(numeric)
	if !both && !s.semicolons {
		usual = cmp.Or(usual, score.Point)
	}
	for _, c := range columns {
		switch mark, mixed := score.MarkOf(c.texts); {
		case !s.workbook:
			c.mark = cmp.Or(mark, usual)
		case mark != score.Comma && !mixed:
			c.mark = score.Point
		}
	}
	return columns
}

// declaredColumn goes by the types that some schemas allow a field, null apart. A number wins, since a text can still match one.
func declaredColumn(schemas []json.RawMessage, name string) *column {
	var c column
	for _, schema := range schemas {
		field := gjson.GetBytes(schema, "properties."+gjson.Escape(name))
		var types []string
		for _, kind := range field.Get("[type,anyOf.#.type,oneOf.#.type]|@flatten:{\"deep\":true}").Array() {
			if kind.Str != "null" {
				types = append(types, strings.Replace(kind.Str, "integer", "number", 1))
			}
		}
		types = slices.Compact(types)
		c.isNumber, c.isText = c.isNumber || slices.Equal(types, []string{"number"}), c.isText || slices.Equal(types, []string{"string"})
	}
	c.isText = c.isText && !c.isNumber
	return &c
}

func isNumeral(text string) bool {
	return score.Read(text, score.Point) != "" || score.Read(text, score.Comma) != ""
}

// read returns a value as JSON. Its error continues a sentence that names the value.
func (c column) read(value expectedValue) (string, error) {
	text := value.Str
	if value.Type != gjson.String || c.isText || !value.isCell && !c.isNumber {
		return value.Raw, nil
	}
	switch word := strings.ToLower(text); {
	case score.ReadSure(text) != "":
		return score.ReadSure(text).String(), nil
	case isNumeral(text) && c.mark != "":
		return score.Read(text, c.mark).String(), nil
	case isNumeral(text):
		low, high := score.Read(text, score.Point), score.Read(text, score.Comma)
		if strings.Contains(text, ",") {
			low, high = high, low
		}
		return "", fmt.Errorf("which may be %s or %s: write it as %[2]s, or as %[1]s0", low, high)
	case c.isNumber && strings.ContainsFunc(text, unicode.IsDigit):
		return "", errors.New("which no number can equal: write it as a plain number, or make the field a string in the answer's schema")
	case word == "true" || word == "false" || word == "null":
		return word, nil
	case gjson.Parse(text).Type == gjson.JSON && json.Valid([]byte(text)):
		return text, nil
	}
	return value.Raw, nil
}

// schema returns one that has each expected field, with the types that the settled cases give it.
func (s caseSet) schema() json.RawMessage {
	types := map[string][]string{}
	for _, item := range s.items {
		for name, value := range gjson.ParseBytes(item.Expected).ForEach {
			if kind := typeOf(value); !slices.Contains(types[name.Str], kind) {
				types[name.Str] = append(types[name.Str], kind)
			}
		}
	}
	if len(types) == 0 {
		types[answerField] = []string{"string"}
	}
	properties := map[string]any{}
	for name, kinds := range types {
		if properties[name] = map[string]any{"type": kinds}; len(kinds) == 1 {
			properties[name] = map[string]any{"type": kinds[0]}
		}
	}
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(types))}) // texts always encode
	return schema
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "array"
	case value.IsObject():
		return "object"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}
