package memo

import (
	"slices"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// generation is how many answers a query may gain before it drops those that were not used meanwhile.
	generation = 768
	// maxRows bounds an answer that is remembered, and maxRowBytes the texts of its parameters and of each row.
	maxRows, maxRowBytes = 512, 8 << 10
)

// answers has those of one query, by their key.
type answers struct {
	query string
	// byKey has this generation, and older the rest of the last.
	byKey, older map[string]*answer
}

type answer struct {
	Read
	// stored has its rows as the database last gave or took them, if it has.
	stored []stmt.Values
	// decoded is a *[]T, from its first use on. It has the connection's own changes too.
	decoded any
	// trip is the one that brings it.
	trip int
}

func (a *answer) add(row stmt.Row) error {
	values, err := row.(stmt.RawRow).Values()
	a.stored = append(a.stored, values)
	return err
}

func (a *answer) large() bool {
	// The parameters may be a client's words for something that does not exist.
	return len(a.stored) > maxRows || len(a.Key) > maxRowBytes || isLarge(stmt.Values{a.Second}) || slices.ContainsFunc(a.stored, isLarge)
}

func isLarge(values stmt.Values) bool { return size(values) > maxRowBytes }

// rowsOf returns the memory's own rows. A query is always read into one type.
func rowsOf[T any](a *answer, fields func(*T) []any) (*[]T, error) {
	if a.decoded == nil {
		rows := make([]T, len(a.stored))
		for i, values := range a.stored {
			if err := values.Scan(fields(&rows[i])...); err != nil {
				return nil, err
			}
		}
		a.decoded = &rows
	}
	return a.decoded.(*[]T), nil
}

func (c *Conn) find(read Read) *answer {
	if a := c.byQuery[read.Query].of(read.Key); a != nil && a.Second == read.Second {
		return a
	}
	return nil
}

func (as *answers) of(key string) *answer {
	if as == nil {
		return nil
	}
	a := as.byKey[key]
	if a == nil {
		if a = as.older[key]; a != nil {
			as.put(a)
		}
	}
	return a
}

func (as *answers) put(a *answer) {
	if as.byKey == nil || len(as.byKey) >= generation {
		as.byKey, as.older = make(map[string]*answer, len(as.byKey)), as.byKey
	}
	delete(as.older, a.Key)
	as.byKey[a.Key] = a
}

func (as *answers) drop(key string) {
	delete(as.byKey, key)
	delete(as.older, key)
}

func (c *Conn) remember(a *answer) {
	as := c.byQuery[a.Query]
	if as == nil {
		if c.byQuery == nil {
			c.byQuery, c.byTable = map[string]*answers{}, map[string][]*answers{}
		}
		as = &answers{query: a.Query}
		c.byQuery[a.Query] = as
		for _, table := range reachOf(a.Query).names {
			c.byTable[table] = append(c.byTable[table], as)
		}
	}
	if a.large() {
		as.drop(a.Key)
	} else {
		as.put(a)
	}
}

func (c *Conn) forget(query, key string) {
	if as := c.byQuery[query]; as != nil {
		as.drop(key)
	}
}

// forgetTable drops the answers that may have come from a table, but for those of one query, which its caller amends.
func (c *Conn) forgetTable(table, spared string) {
	for _, as := range c.byTable[table] {
		if as.query != spared {
			as.byKey, as.older = nil, nil
		}
	}
}

// amendable returns a query's answer for a key, with its rows, if that is at hand. Else it forgets the answer.
func amendable[T any](c *Conn, fields func(*T) []any, query, key string) (*answer, *[]T) {
	a := c.byQuery[query].of(key)
	if a == nil {
		return nil, nil
	}
	if a.trip <= c.trips {
		if rows, err := rowsOf(a, fields); err == nil { // else the next read meets the error again
			return a, rows
		}
	}
	c.forget(query, key)
	return nil, nil
}
