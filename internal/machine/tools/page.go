package tools

import (
	"fmt"
	"strings"
)

const maxPageResults = 500

// page collects as many results as fit in one answer.
type page struct {
	skip        int
	seen, shown int
	full        bool
	out         strings.Builder
}

// add takes the next result, and reports whether there may be room for more.
func (p *page) add(result string) bool {
	if p.seen++; p.seen <= p.skip {
		return true
	}
	if p.full = p.full || p.shown == maxPageResults || p.shown > 0 && p.out.Len()+len(result) > pageBytes; p.full {
		return false
	}
	p.shown++
	p.out.WriteString(result + "\n")
	return true
}

// text returns the answer, which is the note none if there was no result at all.
func (p *page) text(none string) string {
	switch {
	case p.seen == 0:
		return "[" + none + "]"
	case p.shown == 0:
		return fmt.Sprintf("[The results end at number %d.]", p.seen)
	case p.full:
		end := p.skip + p.shown
		return p.out.String() + fmt.Sprintf("[Results %d to %d. There are more: narrow the search, or continue with skip %d.]", p.skip+1, end, end)
	}
	return strings.TrimSuffix(p.out.String(), "\n")
}
