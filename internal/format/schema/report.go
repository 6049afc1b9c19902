package schema

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/spelling"
)

const (
	maxFaults       = 10
	maxFaultBytes   = 360
	maxMessageBytes = 4000
)

// report puts a validator's tree of errors into plain words.
type report struct {
	instance any
	schemas  map[string]*jsonschema.Schema // by location; may be nil
}

// fault is a thing wrong with one value. Its words are worked out only if it
// is among the few that are shown.
type fault struct {
	path  string
	words func() string
}

func (r report) list(root *jsonschema.ValidationError) string {
	faults := r.faults(root)
	var lines []string
	for _, f := range faults[:min(len(faults), maxFaults)] {
		lines = append(lines, oneLine(f.path+": "+f.words(), maxFaultBytes))
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if more := len(faults) - maxFaults; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "; ")
}

// faults returns those below e, by path.
func (r report) faults(e *jsonschema.ValidationError) []fault {
	var found []fault
	add := func(words func() string, property ...string) {
		found = append(found, fault{pathIn(r.instance, slices.Concat(e.InstanceLocation, property)), words})
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = append(found, r.faults(cause)...)
		}
	case *kind.Required:
		for _, name := range k.Missing {
			add(func() string { return "required, but missing" }, name)
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			add(func() string { return r.unknownProperty(e.SchemaURL, name) }, name)
		}
	case *kind.AnyOf, *kind.OneOf:
		if branches := plausible(e); len(branches) == 1 {
			return r.faults(branches[0])
		}
		add(func() string { return r.alternatives(e) })
	default:
		add(func() string { return describe(k) })
	}
	slices.SortStableFunc(found, func(a, b fault) int { return strings.Compare(a.path, b.path) })
	return found
}

func (r report) unknownProperty(location, name string) string {
	if s := r.schemas[location]; s != nil && len(s.Properties) > 0 {
		return "unknown property (" + spelling.Hint(name, sortedKeys(s.Properties)) + ")"
	}
	return "unknown property (remove it)"
}

// plausible returns the failed branches of an anyOf or oneOf that at least
// take values of the type given.
func plausible(e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	return slices.DeleteFunc(slices.Clone(e.Causes), func(branch *jsonschema.ValidationError) bool {
		_, wrongType := branch.ErrorKind.(*kind.Type)
		return wrongType && len(branch.InstanceLocation) == len(e.InstanceLocation)
	})
}

// alternatives gives the first fault of each branch of an anyOf or oneOf.
func (r report) alternatives(e *jsonschema.ValidationError) string {
	if len(e.Causes) == 0 {
		return "fits more than one form of oneOf, but must fit exactly one"
	}
	here := pathIn(r.instance, e.InstanceLocation)
	var forms []string
	for _, branch := range e.Causes[:min(len(e.Causes), maxFaults)] {
		first := r.faults(branch)[0]
		words := spelling.Clip(first.words(), maxFaultBytes)
		if first.path != here {
			words = first.path + ": " + words
		}
		forms = append(forms, words)
	}
	return "fits none of the allowed forms (" + strings.Join(forms, " | ") + ")"
}

func describe(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return fmt.Sprintf("want %s, got %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return "want one of " + literal(k.Want)
	case *kind.Const:
		return "want " + literal(k.Want)
	case *kind.Pattern:
		return "want text that matches " + k.Want
	case *kind.Format:
		if k.Want == "regex" {
			return fmt.Sprintf("want a regular expression (%v)", k.Err)
		}
		return "want text in the format " + k.Want
	case *kind.MinLength:
		return fmt.Sprintf("want %d or more characters, got %d", k.Want, k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("want %d or fewer characters, got %d", k.Want, k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("want %d or more items, got %d", k.Want, k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("want %d or fewer items, got %d", k.Want, k.Got)
	case *kind.Minimum:
		return bound("at least", k.Want, k.Got)
	case *kind.Maximum:
		return bound("at most", k.Want, k.Got)
	case *kind.ExclusiveMinimum:
		return bound("more than", k.Want, k.Got)
	case *kind.ExclusiveMaximum:
		return bound("less than", k.Want, k.Got)
	case *kind.MultipleOf:
		return bound("a multiple of", k.Want, k.Got)
	case *kind.FalseSchema:
		return "not allowed here (remove it)"
	case *kind.Not:
		return `fits the form that "not" forbids`
	default:
		return k.LocalizedString(message.NewPrinter(language.English))
	}
}

func bound(relation string, want, got *big.Rat) string {
	return fmt.Sprintf("want %s %s, got %s", relation, decimal(want), decimal(got))
}

func decimal(number *big.Rat) string {
	decimals, _ := number.FloatPrec()
	return number.FloatString(decimals)
}

func literal(value any) string { return string(plainjson.Of(value)) }

func oneLine(text string, limit int) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(spelling.Clip(text, limit))
}
