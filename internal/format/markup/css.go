package markup

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Word processors and shops strike out and raise text by class, so a page's own
// style sheets are read, as far as selectors of names, classes, ids and attributes go.

// maxRulesPerKey and maxAncestors keep the cost of matching in step with the size of the page.
const (
	maxRulesPerKey = 32
	maxAncestors   = 32
)

const attributeTest = `\[[^\]]*\]`

var (
	properties = []string{
		"text-decoration", "text-decoration-line", "vertical-align", "display", "visibility", "float", "list-style", "list-style-type", "content",
		"font", "font-family", "font-size", "position", "top", "bottom", "margin", "margin-left", "margin-right", "padding", "padding-left", "padding-right",
	}

	cssComment     = regexp.MustCompile(`(?s)/\*.*?\*/|<!--|-->`)
	simpleSelector = regexp.MustCompile(`^(?:[\w\s.#>-]|` + attributeTest + `)+$`)
	pseudoElement  = regexp.MustCompile(`^(.*?)::?(before|after)$`)
	selectorPart   = regexp.MustCompile(`[.#]?[\w-]+|` + attributeTest)
	selectorStep   = regexp.MustCompile(`(?:[\w.#-]|` + attributeTest + `)+`)
	attributeParts = regexp.MustCompile(`^\[\s*([\w-]+)\s*(?:([~|^$*]?=)\s*["']?(.*?)["']?\s*)?\]$`)
)

// declarations has values by property. The content of ::before and ::after is under those two words.
type declarations map[string]string

type rule struct {
	// steps are an element's ancestors and then itself, each as a name, classes, an id and attributes.
	steps         [][]condition
	weight, order int
	declarations
}

// condition is one of an element's keys. That of an attribute may compare its value too.
type condition struct{ key, operator, value string }

func conditionOf(part string) condition {
	if found := attributeParts.FindStringSubmatch(part); found != nil {
		return condition{"[" + strings.ToLower(found[1]), found[2], found[3]}
	}
	return condition{key: part}
}

func (c condition) holdsFor(n *html.Node) bool {
	if c.operator == "" {
		return true
	}
	switch value := attribute(n, c.key[1:]); c.operator {
	case "~=":
		return slices.Contains(strings.Fields(value), c.value)
	case "|=":
		return strings.HasPrefix(value+"-", c.value+"-")
	case "^=":
		return strings.HasPrefix(value, c.value)
	case "$=":
		return strings.HasSuffix(value, c.value)
	case "*=":
		return strings.Contains(value, c.value)
	default:
		return value == c.value
	}
}

// stylesheet has rules by the last key of their selector.
type stylesheet struct {
	rules map[string][]rule
	count int
	known map[*html.Node][]string // see keys
}

func newStylesheet() *stylesheet {
	return &stylesheet{rules: map[string][]rule{}, known: map[*html.Node][]string{}}
}

func parseDeclarations(css string) (found declarations) {
	for declaration := range strings.SplitSeq(css, ";") {
		property, value, _ := strings.Cut(declaration, ":")
		if property = strings.ToLower(strings.TrimSpace(property)); slices.Contains(properties, property) {
			if found == nil {
				found = declarations{}
			}
			if value = strings.TrimSuffix(strings.TrimSpace(value), "!important"); property != "content" {
				value, _, _ = strings.Cut(strings.ToLower(value), "!")
			}
			found[property] = strings.TrimSpace(value)
		}
	}
	return found
}

// onScreen reports whether a media query holds for a wide screen.
func onScreen(query string) bool {
	return !strings.Contains(query, "max-") && (!strings.Contains(query, "print") || strings.Contains(query, "screen"))
}

func (s *stylesheet) add(css string) {
	var open []string // what stood before each brace that is open
	skipped := 0      // how many of those are media queries that do not hold
	for css = cssComment.ReplaceAllString(css, ""); ; {
		at := strings.IndexAny(css, "{}")
		if at < 0 {
			return
		}
		if css[at] == '{' {
			prelude := strings.TrimSpace(css[strings.LastIndexByte(css[:at], ';')+1 : at])
			if open = append(open, prelude); skipped > 0 || strings.HasPrefix(prelude, "@media") && !onScreen(prelude) {
				skipped++
			}
		} else if len(open) > 0 {
			if skipped == 0 {
				s.addRule(open[len(open)-1], parseDeclarations(css[:at]))
			}
			open, skipped = open[:len(open)-1], max(skipped-1, 0)
		}
		css = css[at+1:]
	}
}

func (s *stylesheet) addRule(selectors string, found declarations) {
	for selector := range strings.SplitSeq(selectors, ",") {
		found := found
		if parts := pseudoElement.FindStringSubmatch(strings.TrimSpace(selector)); parts != nil {
			if found["content"] == "" || found["display"] == "none" || found["visibility"] == "hidden" {
				continue
			}
			selector, found = parts[1], declarations{parts[2]: found["content"]}
		}
		if found == nil || !simpleSelector.MatchString(selector) {
			continue
		}
		r, key := rule{declarations: found, order: s.count}, ""
		for _, step := range selectorStep.FindAllString(selector, -1) {
			var conditions []condition
			for _, part := range selectorPart.FindAllString(step, -1) {
				c := conditionOf(part)
				conditions, key = append(conditions, c), c.key
				r.weight += map[byte]int{'#': 1 << 16, '.': 1 << 8, '[': 1 << 8}[part[0]]
			}
			if len(conditions) > 0 {
				r.steps, r.weight = append(r.steps, conditions), r.weight+1
			}
		}
		if key != "" && len(s.rules[key]) < maxRulesPerKey {
			s.rules[key], s.count = append(s.rules[key], r), s.count+1
		}
	}
}

// of returns what the rules and its own style attribute declare for an element.
func (s *stylesheet) of(n *html.Node) declarations {
	own := parseDeclarations(attribute(n, "style"))
	if s.count == 0 {
		return own
	}
	var matched []rule
	for _, key := range s.keys(n) {
		for _, r := range s.rules[key] {
			if s.matches(r.steps, n) {
				matched = append(matched, r)
			}
		}
	}
	slices.SortFunc(matched, func(a, b rule) int { return cmp.Or(a.weight-b.weight, a.order-b.order) })
	all := declarations{}
	for _, r := range matched {
		maps.Copy(all, r.declarations)
	}
	maps.Copy(all, own)
	return all
}

// keys are the name, id, classes and attributes of an element, as a selector begins them.
func (s *stylesheet) keys(n *html.Node) []string {
	keys, known := s.known[n]
	if !known {
		keys = []string{n.Data, "#" + attribute(n, "id")}
		for class := range strings.FieldsSeq(attribute(n, "class")) {
			if len(keys) < maxRulesPerKey {
				keys = append(keys, "."+class)
			}
		}
		for _, a := range n.Attr[:min(len(n.Attr), maxRulesPerKey)] {
			keys = append(keys, "["+a.Key)
		}
		s.known[n] = keys
	}
	return keys
}

func (s *stylesheet) matches(steps [][]condition, n *html.Node) bool {
	for up := 0; n != nil && up <= maxAncestors && len(steps) > 0; n, up = n.Parent, up+1 {
		keys := s.keys(n)
		if !slices.ContainsFunc(steps[len(steps)-1], func(c condition) bool { return !slices.Contains(keys, c.key) || !c.holdsFor(n) }) {
			steps = steps[:len(steps)-1]
		} else if up == 0 {
			return false
		}
	}
	return len(steps) == 0
}
