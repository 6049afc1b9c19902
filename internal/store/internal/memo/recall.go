package memo

import (
	"slices"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// maxAnswers is how many a query may have, before it starts afresh. It is several for each worker.
	maxAnswers = 1024
	// maxAnswerBytes bounds the parameters and texts of an answer that is remembered.
	maxAnswerBytes = 8 << 10
)

// Read is a query with its parameters, which are strings and integers. Of the
// reads that differ only after their first parameter, the latest is remembered.
type Read struct {
	Query string
	Args  []any
}

func (r Read) key() (key string) {
	if len(r.Args) > 0 {
		key = r.Args[0].(string)
	}
	return key
}

// answers has those of one query, by their first parameter.
type answers struct {
	query string
	byKey map[string]*answer
}

// answer has values and no structs, so nothing that a caller does to a result can change it.
type answer struct {
	args []any
	rows []stmt.Values
	// trip is the one that brings it.
	trip int
}

func (a *answer) add(row stmt.Row) error {
	values, err := row.(stmt.RawRow).Values()
	a.rows = append(a.rows, values)
	return err
}

func (a *answer) large() bool {
	total := size(a.args) // which may be a client's words for something that does not exist
	for _, row := range a.rows {
		total += size(row)
	}
	return total > maxAnswerBytes
}

// Recall is Query for one whose answer depends only on its parameters and tables, and has no BLOB column.
func (c *Conn) Recall(read Read, row func(stmt.Row) error) (err error) {
	if c.ahead != nil {
		c.recalled = append(c.recalled, read)
	}
	a := c.find(read)
	switch {
	case a == nil:
		a = &answer{args: read.Args}
		if err = c.Query(read.Query, read.Args, a.add); err == nil {
			c.remember(read, a)
		}
	case a.trip > c.trips:
		err = c.answered(c.db.Flush())
	}
	for i := 0; i < len(a.rows) && err == nil; i++ {
		err = row(&a.rows[i])
	}
	return err
}

// Foresee is Recall for a read that nobody will repeat, and so is worth only to be expected.
func (c *Conn) Foresee(read Read, row func(stmt.Row) error) error {
	if c.ahead == nil {
		return c.Query(read.Query, read.Args, row)
	}
	return c.Recall(read, row)
}

// Expect has reads travel with the next query, if queries cost a round trip, for Recall to find.
func (c *Conn) Expect(reads ...Read) (err error) {
	for i := 0; i < len(reads) && c.ahead != nil && err == nil; i++ {
		if read := reads[i]; c.find(read) == nil {
			a := &answer{args: read.Args, trip: c.trips + 1}
			if err = c.makeWayFor(read.Query); err == nil {
				err = c.ahead.QueryLater(read.Query, read.Args, a.add)
				c.remember(read, a)
			}
		}
	}
	return err
}

// Recalled returns what Recall has been asked, if queries cost a round trip.
func (c *Conn) Recalled() []Read { return c.recalled }

// Know remembers an answer that the caller knows without asking.
func (c *Conn) Know(read Read, rows ...stmt.Values) {
	c.remember(read, &answer{args: read.Args, rows: rows})
}

func (c *Conn) find(read Read) *answer {
	if a := c.byQuery[read.Query].of(read.key()); a != nil && slices.Equal(a.args, read.Args) {
		return a
	}
	return nil
}

func (as *answers) of(key string) *answer {
	if as == nil {
		return nil
	}
	return as.byKey[key]
}

func (c *Conn) remember(read Read, a *answer) {
	as := c.byQuery[read.Query]
	if as == nil {
		if c.byQuery == nil {
			c.byQuery, c.byTable = map[string]*answers{}, map[string][]*answers{}
		}
		as = &answers{query: read.Query}
		c.byQuery[read.Query] = as
		for _, table := range reachOf(read.Query).names {
			c.byTable[table] = append(c.byTable[table], as)
		}
	}
	if as.byKey == nil || len(as.byKey) >= maxAnswers {
		as.byKey = map[string]*answer{}
	}
	if as.byKey[read.key()] = a; a.large() {
		delete(as.byKey, read.key())
	}
}

// forgetTable drops the answers that may have come from a table, but for those of one query, which its caller amends.
func (c *Conn) forgetTable(table, spared string) {
	for _, as := range c.byTable[table] {
		if as.query != spared {
			as.byKey = nil
		}
	}
}

// amendable returns the one row of a query's answer for a key, if that is at hand. Else it forgets the answer.
func (c *Conn) amendable(query, key string) *answer {
	as := c.byQuery[query]
	a := as.of(key)
	if a != nil && (a.trip > c.trips || len(a.rows) != 1) {
		delete(as.byKey, key)
		return nil
	}
	return a
}
