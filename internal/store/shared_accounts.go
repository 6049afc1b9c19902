package store

import (
	"cmp"
	"fmt"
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

// accountParts is how many commits can add to one account at a time. Each takes the first part that no other has.
const accountParts = 16

// The classes of PostgreSQL's advisory locks.
const partLock, capLock = "1", "2"

var addToFreePart = addToAccount(fmt.Sprintf(
	"COALESCE((SELECT n FROM generate_series(0, %d) n WHERE pg_try_advisory_xact_lock(%s, n) LIMIT 1), 0)", accountParts-1, partLock))

func (c *conn) writeSharedAccounts() {
	s := &c.accounts
	// Rows and then caps, each in one order, so that two commits cannot wait for each other.
	for _, row := range slices.SortedFunc(maps.Keys(s.added), accountRow.compare) {
		change := s.added[row]
		c.parallel.Last(addToFreePart, row.owner, row.day, change.Spent, change.Held, change.SpentTokens, change.HeldTokens)
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.room), func(a, b accountCap) int { return a.compare(b.accountRow) }) {
		own := s.addedFrom(key.accountRow)
		if amount, room := own.Spent+own.Held, s.room[key]; amount > 0 && amount <= room {
			c.checkCap(key, amount, room)
		}
	}
}

func (a accountRow) compare(b accountRow) int {
	return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.day, b.day))
}

// checkCap has the transaction run again unless its amount fits under a cap, whatever others commit meanwhile.
//
// Commits of small amounts check side by side, and so cannot see each other. They leave the cap's last
// quarter free, which is room for them all: all spending is added to the organisation's account, so each holds a
// part of that, and there are at most accountParts. A commit of a large amount, or in that quarter, checks while no other can.
func (c *conn) checkCap(key accountCap, amount, room int64) {
	lock, most := "pg_advisory_xact_lock", key.limit
	if reserve := key.limit / 4; amount <= reserve/accountParts && amount <= room-reserve {
		lock, most = "pg_advisory_xact_lock_shared", key.limit-reserve
	}
	c.parallel.Last("SELECT "+lock+"("+capLock+", hashtext(?))", key.owner) // in a statement of its own, so that the next sees what was committed before it
	c.parallel.Last("SELECT or_run_again(SUM(spent + held) <= CAST(? AS BIGINT)) FROM accounts WHERE owner = ? AND day >= ?", most, key.owner, key.day)
}
