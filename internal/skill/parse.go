package skill

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/cadre/cadre/internal/yamlfile"
)

const (
	maxContentBytes     = 128 << 10
	maxDescriptionChars = 2048
	maxSlugChars        = 64
)

var (
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	frontMatter = regexp.MustCompile(`(?s)^---+[ \t]*\n(.*?\n)??(?:---+|\.\.\.)[ \t]*\n(.*)$`)
	keyLine     = regexp.MustCompile(`^["']?([\w.-]+)["']?[ \t]*:(.*)$`)
	comment     = regexp.MustCompile(`(^|\s)#.*`)
)

// File is a SKILL.md that has been read.
type File struct {
	Slug        string // empty: the front matter has no name
	Description string // on one line
	// Content is the whole file, without a byte-order mark and with lines that end in \n.
	Content string
}

// Parse reads a SKILL.md. Of its front matter only name and description count,
// and the rest need not be valid YAML.
func Parse(content string) (File, error) {
	if len(content) > maxContentBytes {
		return File{}, fmt.Errorf("a skill may be at most %d KiB; shorten or split it", maxContentBytes>>10)
	}
	if strings.ContainsRune(content, 0) {
		return File{}, errors.New("this is not UTF-8 text; save the file as UTF-8")
	}
	content = strings.TrimSpace(lineEnds.Replace(strings.TrimLeft(content, "\uFEFF"))) + "\n"
	header, body, err := split(content)
	if err != nil {
		return File{}, err
	}
	fields, err := readFields(header)
	if err != nil {
		return File{}, err
	}
	name := comment.ReplaceAllString(fields["name"], "")
	file := File{Slug: Slug(name), Description: fields["description"], Content: content}
	switch {
	case name != "" && file.Slug == "":
		return File{}, fmt.Errorf("the name must have from 1 to %d letters and digits, as in `name: release-notes`", maxSlugChars)
	case file.Description == "":
		return File{}, errors.New("the front matter has no description; add `description:` with what the skill does and when to use it")
	case utf8.RuneCountInString(file.Description) > maxDescriptionChars:
		return File{}, fmt.Errorf("the description goes in every prompt; shorten it to %d characters", maxDescriptionChars)
	case body == "":
		return File{}, errors.New("there are no instructions; write them below the front matter")
	}
	return file, nil
}

// Slug turns a name such as "PDF Forms" into pdf-forms. It returns "" if that
// leaves nothing, or too much.
func Slug(name string) string {
	words := strings.FieldsFunc(norm.NFC.String(strings.ToLower(name)), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	if slug := strings.Join(words, "-"); utf8.RuneCountInString(slug) <= maxSlugChars {
		return slug
	}
	return ""
}

func split(content string) (header, body string, err error) {
	parts := frontMatter.FindStringSubmatch(content)
	switch {
	case parts != nil:
		return parts[1], strings.TrimSpace(parts[2]), nil
	case strings.HasPrefix(content, "---"):
		return "", "", errors.New("the front matter does not end; add a line of --- after its last key")
	}
	return "", "", errors.New("a SKILL.md starts with front matter: a line of ---, then name: and description:, then --- again")
}

// readFields returns the name and the description, as far as header has them.
func readFields(header string) (map[string]string, error) {
	sources := map[string]string{} // all that follows each key, up to the next
	var key string
	for line := range strings.SplitSeq(header, "\n") {
		match := keyLine.FindStringSubmatch(line)
		if match == nil {
			if !strings.HasPrefix(line, "#") {
				sources[key] += "\n" + line
			}
			continue
		}
		key = strings.ToLower(match[1])
		if _, repeated := sources[key]; repeated && (key == "name" || key == "description") {
			return nil, fmt.Errorf("the front matter has %s twice; remove one", key)
		}
		sources[key] = match[2]
	}
	return map[string]string{"name": scalar(sources["name"]), "description": scalar(sources["description"])}, nil
}

// scalar returns a value on one line. Only quotes and blocks are read as YAML:
// in plain text people write ": " and " #" and mean nothing by them.
func scalar(source string) string {
	value := strings.TrimSpace(source)
	if value != "" && strings.ContainsAny(value[:1], `"'|>`) {
		docs, err := yamlfile.Parse("", []byte("value: "+strings.ReplaceAll(value, "\n", "\n ")))
		switch quote := value[:1]; {
		case err == nil && len(docs) == 1 && docs[0].Root.Get("value") != nil:
			value = docs[0].Root.Get("value").Text
		case quote == "|" || quote == ">":
			value = strings.TrimLeft(value, "|>+-")
		case strings.HasSuffix(value, quote): // with more of them inside, unescaped
			value = strings.TrimSuffix(value[1:], quote)
		}
	}
	return strings.Join(strings.Fields(value), " ")
}
