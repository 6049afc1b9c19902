package memo

// Counter is a statement that adds to a row, with the query that reads its total.
type Counter[T any] struct {
	// Statement takes an id, then a day if the counter is Daily, and then the amounts.
	Statement string
	// Total takes the id, and sums the days from one on if the counter is Daily.
	Total  string
	Daily  bool
	Fields func(*T) []any
	// Apply does to a total what the statement does.
	Apply func(total *T, amounts Amounts)
}

// Amounts are what is added at once. A counter may use only the first few.
type Amounts = [4]int64

// Add holds back amounts for a row. day matters only to a counter that is Daily.
func (counter *Counter[T]) Add(c *Conn, id string, day int64, amounts ...int64) {
	var added Amounts
	copy(added[:], amounts)
	table := reachOf(counter.Statement).only
	c.forgetTable(table, counter.Total)
	if a, rows := amendable(c, counter.Fields, counter.Total, id); rows != nil && len(*rows) == 1 && (!counter.Daily || a.Second.(int64) <= day) {
		counter.Apply(&(*rows)[0], added)
	}
	row, count := rowKey{id, day}, len(amounts)
	w := mergeable(c.heldFor(table), row, func() *addition {
		return &addition{query: counter.Statement, daily: counter.Daily, row: row, count: count}
	})
	for i, amount := range added {
		w.amounts[i] += amount
	}
}

type addition struct {
	query   string
	daily   bool
	row     rowKey
	amounts Amounts
	count   int
}

func (a *addition) save(c *Conn) error {
	args := append(make([]any, 0, 2+a.count), a.row.id)
	if a.daily {
		args = append(args, a.row.day)
	}
	for _, amount := range a.amounts[:a.count] {
		args = append(args, amount)
	}
	return c.db.Exec(a.query, args...)
}
