package extract

import (
	"archive/zip"
	"cmp"
	"strconv"
	"strings"
)

// Word stores no clause's number, only the rules that produce it. A contract
// refers to its clauses by number, so they are worked out here.

const (
	listLevels    = 9
	maxStyleDepth = 16
)

// setting is an element that holds its value in an attribute.
type setting struct {
	Value string `xml:"val,attr"`
}

func (s setting) number() int {
	n, _ := strconv.Atoi(s.Value) // 0 where there is none
	return n
}

type paragraphProperties struct {
	Style   setting   `xml:"pStyle"`
	List    setting   `xml:"numPr>numId"`
	Level   setting   `xml:"numPr>ilvl"`
	Deleted *struct{} `xml:"rPr>del"`
}

type style struct {
	ID         string              `xml:"styleId,attr"`
	BasedOn    setting             `xml:"basedOn"`
	Properties paragraphProperties `xml:"pPr"`
}

type level struct {
	Index   int       `xml:"ilvl,attr"`
	Start   setting   `xml:"start"`
	Format  setting   `xml:"numFmt"`
	Pattern setting   `xml:"lvlText"`
	Legal   *struct{} `xml:"isLgl"` // every part of the number is in digits
}

// count is the state of a numbering. Several lists may continue one.
type count struct {
	values  [listLevels]int
	started [listLevels]bool
}

type list struct {
	levels   [listLevels]level
	count    *count
	restarts map[int]int // by level, until its first use
}

type numbering struct {
	styles map[string]style
	lists  map[string]*list
}

func loadNumbering(archive *zip.Reader) (*numbering, error) {
	var styles struct {
		All []style `xml:"style"`
	}
	var rules struct {
		Abstract []struct {
			ID     string  `xml:"abstractNumId,attr"`
			Levels []level `xml:"lvl"`
		} `xml:"abstractNum"`
		Lists []struct {
			ID        string  `xml:"numId,attr"`
			Abstract  setting `xml:"abstractNumId"`
			Overrides []struct {
				Index  int      `xml:"ilvl,attr"`
				Start  *setting `xml:"startOverride"`
				Levels []level  `xml:"lvl"`
			} `xml:"lvlOverride"`
		} `xml:"num"`
	}
	if err := cmp.Or(decodePart(archive, "word/styles.xml", &styles), decodePart(archive, "word/numbering.xml", &rules)); err != nil {
		return nil, err
	}
	n := &numbering{styles: map[string]style{}, lists: map[string]*list{}}
	for _, s := range styles.All {
		n.styles[s.ID] = s
	}
	abstract := map[string]list{}
	for _, a := range rules.Abstract {
		shared := list{count: &count{}}
		shared.define(a.Levels)
		abstract[a.ID] = shared
	}
	for _, rule := range rules.Lists {
		l, known := abstract[rule.Abstract.Value]
		if !known {
			continue
		}
		l.restarts = map[int]int{}
		for _, override := range rule.Overrides {
			if l.define(override.Levels); override.Start != nil {
				l.restarts[override.Index] = override.Start.number()
			}
		}
		n.lists[rule.ID] = &l
	}
	return n, nil
}

func (l *list) define(levels []level) {
	for _, defined := range levels {
		if defined.Index >= 0 && defined.Index < listLevels {
			l.levels[defined.Index] = defined
		}
	}
}

// next counts a paragraph, and returns its label with a space, or "".
func (n *numbering) next(p paragraphProperties) string {
	for s, depth := n.styles[p.Style.Value], 0; s.ID != "" && depth < maxStyleDepth; s, depth = n.styles[s.BasedOn.Value], depth+1 {
		p.List, p.Level = cmp.Or(p.List, s.Properties.List), cmp.Or(p.Level, s.Properties.Level)
	}
	l, at := n.lists[p.List.Value], p.Level.number()
	if l == nil || at < 0 || at >= listLevels {
		return ""
	}
	l.advance(at)
	own := l.levels[at]
	if own.Format.Value == "bullet" {
		return "- "
	}
	label := own.Pattern.Value
	for i, above := range l.levels[:at+1] {
		if own.Legal != nil {
			above.Format.Value = "decimal"
		}
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), numeral(l.count.values[i], above.Format.Value))
	}
	if label == "" {
		return ""
	}
	return label + " "
}

func (l *list) advance(at int) {
	c := l.count
	for i := range at + 1 {
		if start, restarts := l.restarts[i]; restarts {
			c.values[i] = start
			delete(l.restarts, i)
		} else if !c.started[i] {
			c.values[i] = l.levels[i].Start.number()
		} else if i == at {
			c.values[i]++
		}
		c.started[i] = true
	}
	clear(c.started[at+1:])
}

func numeral(n int, format string) string {
	switch {
	case format == "none":
		return ""
	case n < 1 || n > 999:
	case format == "lowerLetter":
		return strings.Repeat(string(rune('a'+(n-1)%26)), (n+25)/26)
	case format == "lowerRoman":
		return romanDigit(n/100, "c", "d", "m") + romanDigit(n/10%10, "x", "l", "c") + romanDigit(n%10, "i", "v", "x")
	case format == "upperLetter", format == "upperRoman":
		return strings.ToUpper(numeral(n, strings.Replace(format, "upper", "lower", 1)))
	case format == "decimalZero" && n < 10:
		return "0" + strconv.Itoa(n)
	}
	return strconv.Itoa(n)
}

func romanDigit(digit int, one, five, ten string) string {
	switch digit {
	case 4:
		return one + five
	case 9:
		return one + ten
	default:
		return strings.Repeat(five, digit/5) + strings.Repeat(one, digit%5)
	}
}
