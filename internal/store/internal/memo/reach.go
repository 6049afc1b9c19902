package memo

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// reach is the tables that a statement names, and those of them that it changes. Either may have
// words that are no table. The schema has no view, trigger or foreign key that would reach others.
type reach struct {
	names, changes []string
	// only is the table that it changes, if it names no other.
	only string
	// unknown is set for a statement, such as ROLLBACK, that may do anything.
	unknown bool
}

func (r *reach) touches(table string) bool { return slices.Contains(r.names, table) }

var (
	reaches sync.Map // a statement to its *reach; the program has a few hundred
	word    = regexp.MustCompile(`\w+|,`)
)

func reachOf(query string) *reach {
	known, ok := reaches.Load(query)
	if !ok {
		known, _ = reaches.LoadOrStore(query, parse(query))
	}
	return known.(*reach)
}

func parse(query string) *reach {
	words := word.FindAllString(strings.ToLower(query), -1)
	at := func(i int) string {
		if i < 0 || i >= len(words) {
			return ""
		}
		return words[i]
	}
	r := &reach{unknown: !slices.Contains([]string{"select", "with", "insert", "update", "delete"}, at(0))}
	listed := -1 // the last table that is read, which a comma may join to the next
	for i, name := range words {
		switch before := at(i - 1); {
		case before == "into", before == "update", before == "from" && at(i-2) == "delete":
			if name == "set" { // of an ON CONFLICT DO UPDATE
				continue
			}
			r.changes = append(r.changes, name)
		case before == "from", before == "join", before == "," && listed >= 0 && i-listed <= 4: // as in FROM a AS x, b
			listed = i
		default:
			continue
		}
		r.names = append(r.names, name)
	}
	if r.names = slices.Compact(r.names); !r.unknown && len(r.names) == 1 && len(r.changes) > 0 {
		r.only = r.names[0]
	}
	return r
}
