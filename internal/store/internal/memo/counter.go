package memo

// Counter is a statement that adds to a row, with the query that reads its total.
type Counter struct {
	// Add takes an id, then a day if the counter is Daily, and then the amounts.
	Add string
	// Total takes the id, and sums the days from one on if the counter is Daily. Its last columns are the amounts.
	Total string
	Daily bool
}

// Add holds back amounts for a counter's row. day matters only to one that is Daily.
func (c *Conn) Add(counter *Counter, id string, day int64, amounts ...int64) {
	table := reachOf(counter.Add).only
	c.forgetTable(table, counter.Total)
	if known := c.amendable(counter.Total, id); known != nil && (!counter.Daily || known.args[1].(int64) <= day) {
		totals := known.rows[0][len(known.rows[0])-len(amounts):]
		for i, amount := range amounts {
			totals[i] = totals[i].(int64) + amount
		}
	}
	row := rowKey{id, day}
	a := mergeable(c.heldFor(table), row, func() *addition { return &addition{counter, row, make([]int64, len(amounts))} })
	for i, amount := range amounts {
		a.amounts[i] += amount
	}
}

type addition struct {
	counter *Counter
	row     rowKey
	amounts []int64
}

func (a *addition) statement() (string, []any) {
	args := append(make([]any, 0, 2+len(a.amounts)), a.row.id)
	if a.counter.Daily {
		args = append(args, a.row.day)
	}
	for _, amount := range a.amounts {
		args = append(args, amount)
	}
	return a.counter.Add, args
}
