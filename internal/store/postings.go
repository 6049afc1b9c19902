package store

import (
	"regexp"

	"github.com/cadre/cadre/internal/budget"
)

// postings are the changes to accounts in the writer's batch. Most fall on the
// same few accounts, so they are summed and written at its commit, or before
// any statement that names the table.
//
// Entries are only appended, so an earlier copy of the value undoes what followed it.
type postings struct {
	entries []posting
	written int
}

type posting struct {
	row    accountRow
	change budget.Totals
}

type accountRow struct {
	owner string
	day   int64
}

var namesAccounts = regexp.MustCompile(`(?i)\baccounts\b`)

// writePostings keeps the order in which the accounts were first named.
func (c *conn) writePostings() error {
	if c.postings.written == len(c.postings.entries) {
		return nil
	}
	var sums []posting
	position := map[accountRow]int{}
	for _, p := range c.postings.entries[c.postings.written:] {
		if i, seen := position[p.row]; seen {
			sums[i].change = plus(sums[i].change, p.change)
		} else {
			position[p.row], sums = len(sums), append(sums, p)
		}
	}
	// What a failure leaves unwritten stays due, summed.
	c.postings.written = len(c.postings.entries)
	c.postings.entries = append(c.postings.entries, sums...)
	for _, p := range sums {
		_, err := c.execUncached(`INSERT INTO accounts (owner, day, spent, held, spent_tokens, held_tokens) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT (owner, day) DO UPDATE SET spent = accounts.spent + excluded.spent, held = accounts.held + excluded.held,
			spent_tokens = accounts.spent_tokens + excluded.spent_tokens, held_tokens = accounts.held_tokens + excluded.held_tokens`,
			p.row.owner, p.row.day, p.change.Spent, p.change.Held, p.change.SpentTokens, p.change.HeldTokens)
		if err != nil {
			return err
		}
		c.postings.written++
	}
	return nil
}

func plus(a, b budget.Totals) budget.Totals {
	return budget.Totals{Spent: a.Spent + b.Spent, Held: a.Held + b.Held, SpentTokens: a.SpentTokens + b.SpentTokens, HeldTokens: a.HeldTokens + b.HeldTokens}
}
