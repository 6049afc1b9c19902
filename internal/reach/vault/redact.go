package vault

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

const (
	// A shorter piece of a value or of its Base64 could occur by chance.
	minPieceBytes = 8
	// Shorter lines of a key file are its boilerplate.
	minLineBytes = 32

	withheld = "[withheld: the vault could not be read, so this text could not be checked for credentials]"
)

var (
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
	schemePrefix  = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	userPrefix    = regexp.MustCompile(`^[\w.@+-]+:`)
)

// Redact replaces each value in text with [vault:NAME], also where it is escaped
// for JSON, a URL or HTML, or encoded as hex or Base64. It guards against an
// echo, not against a server that means to smuggle a value out. Redact a text
// before cutting it: half a value is not recognised.
func (v *Vault) Redact(ctx context.Context, text string) string {
	if text == "" {
		return ""
	}
	// The result of a call that was cancelled is stored too.
	redact, err := v.Redactor(context.WithoutCancel(ctx))
	if err != nil {
		return withheld
	}
	return redact(text)
}

// Redactor returns Redact for the values that the vault has now, or else why it cannot be read.
func (v *Vault) Redactor(ctx context.Context) (func(string) string, error) {
	c, err := v.read(ctx)
	v.mu.Lock()
	if store.IsOutage(err) && v.last != nil { // it has every value that this process has sent
		c, err = v.last, nil
	}
	v.mu.Unlock()
	switch {
	case err != nil:
		return nil, err
	case c.redactor == nil:
		return func(text string) string { return text }, nil
	}
	return c.redactor.Replace, nil
}

// newRedactor returns nil if there is nothing to strike out.
func newRedactor(nameByValue map[string]string) *strings.Replacer {
	if len(nameByValue) == 0 {
		return nil
	}
	marks := map[string]string{}
	for _, value := range slices.Sorted(maps.Keys(nameByValue)) {
		for _, piece := range pieces(value) {
			for _, form := range spellings(piece) {
				marks[form] = "[vault:" + nameByValue[value] + "]"
			}
		}
	}
	// The first match wins, so a value must come before any that it starts with.
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(marks), longestFirst) {
		pairs = append(pairs, form, marks[form])
	}
	return strings.NewReplacer(pairs...)
}

// pieces returns a value, and those parts of it that are secrets by themselves.
func pieces(value string) []string {
	all := []string{value}
	if token := schemePrefix.ReplaceAllString(value, ""); token != value && len(token) >= minPieceBytes {
		all = append(all, token)
	}
	if password := userPrefix.ReplaceAllString(value, ""); password != value && len(password) >= minPieceBytes {
		all = append(all, password)
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); line != value && len(line) >= minLineBytes {
			all = append(all, line)
		}
	}
	return all
}

func spellings(value string) []string {
	forms := []string{value, html.EscapeString(value)}
	for _, marshal := range []func(any) (json.RawMessage, error){
		plainjson.Marshal,
		func(v any) (json.RawMessage, error) { return json.Marshal(v) },
	} {
		quoted, _ := marshal(value) // a string always encodes
		inner := string(quoted[1 : len(quoted)-1])
		forms = append(forms, inner, strings.ReplaceAll(inner, "/", `\/`))
	}
	query := url.QueryEscape(value)
	component := strings.ReplaceAll(query, "+", "%20")
	for _, escaped := range []string{query, component, strings.ReplaceAll(component, "%2F", "/"), url.PathEscape(value)} {
		forms = append(forms, escaped, percentEscape.ReplaceAllStringFunc(escaped, strings.ToLower))
	}
	digits := hex.EncodeToString([]byte(value))
	forms = append(forms, digits, strings.ToUpper(digits))
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		forms = append(forms, embedded(encoding, value)...)
	}
	return forms
}

// embedded returns what value looks like inside a longer Base64 text, such as
// user:password. It can start at three places in a group of bytes, and the
// characters at each end also depend on its neighbours.
func embedded(encoding *base64.Encoding, value string) []string {
	var forms []string
	for lead := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, lead), value...))
		if core := encoded[(lead*8+5)/6 : (lead+len(value))*8/6]; len(core) >= minPieceBytes {
			forms = append(forms, core)
		}
	}
	return forms
}
