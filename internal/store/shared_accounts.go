package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cadre/cadre/internal/rules/budget"
)

// sharedAccounts is what a transaction that runs beside others adds to the accounts
// that other trees use too. It writes them last, and checks its caps again there.
type sharedAccounts struct {
	added map[accountRow]budget.Totals
	// room is, for each cap that was read, the most that was seen to be left under it before this transaction.
	room map[accountCap]int64
}

type accountRow struct {
	owner string
	day   int64
}

// accountCap limits the rows of an owner from a day on.
type accountCap struct {
	accountRow
	limit int64
}

func (s *sharedAccounts) add(account Account, change budget.Totals) {
	if s.added == nil {
		s.added = map[accountRow]budget.Totals{}
	}
	row := accountRow{account.Owner, account.day()}
	s.added[row] = s.added[row].Plus(change)
}

func (s *sharedAccounts) addedFrom(first accountRow) (sum budget.Totals) {
	for row, change := range s.added {
		if row.owner == first.owner && row.day >= first.day {
			sum = sum.Plus(change)
		}
	}
	return sum
}

// TotalsUnder is Totals for an account with a cap on its money. If what this
// transaction adds fits under that, it will still fit when the transaction commits.
func (tx *Tx) TotalsUnder(account Account, limit int64) (budget.Totals, error) {
	totals, err := tx.Totals(account)
	if s := &tx.conn.accounts; tx.conn.parallel != nil {
		if s.room == nil {
			s.room = map[accountCap]int64{}
		}
		key := accountCap{accountRow{account.Owner, account.day()}, limit}
		own := s.addedFrom(key.accountRow)
		s.room[key] = max(s.room[key], limit-totals.Spent-totals.Held+own.Spent+own.Held)
	}
	return totals, err
}

func (c *conn) writeSharedAccounts() {
	s := &c.accounts
	// In one order, so that two commits cannot wait for each other. The organisation's row comes before those of the
	// agents, and so keeps apart two transactions that add to different days of one period.
	rows := slices.SortedFunc(maps.Keys(s.added), func(a, b accountRow) int { return cmp.Or(cmp.Compare(b.owner, a.owner), cmp.Compare(a.day, b.day)) })
	for _, row := range rows {
		change := s.added[row]
		c.parallel.Last(accountTotals.Statement, row.owner, row.day, change.Spent, change.Held, change.SpentTokens, change.HeldTokens)
	}
	for key, room := range s.room {
		if own := s.addedFrom(key.accountRow); own.Spent+own.Held > 0 && own.Spent+own.Held <= room {
			c.parallel.Last("SELECT or_run_again(SUM(spent + held) <= CAST(? AS BIGINT)) FROM accounts WHERE owner = ? AND day >= ?", key.limit, key.owner, key.day)
		}
	}
}
