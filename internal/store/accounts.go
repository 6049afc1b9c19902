package store

import (
	"time"

	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/store/internal/memo"
)

// Organisation is the owner of the account that covers everything.
const Organisation = "org"

// Account names a running total of the ledger.
type Account struct {
	Owner string // Organisation, or the id of an agent, a run or a session
	// Day is set for an agent, whose totals are kept by UTC day. Reading such an
	// account sums the days from this one on.
	Day time.Time
}

func (a Account) day() int64 {
	if a.Day.IsZero() {
		return 0
	}
	return a.Day.Unix() / (24 * 60 * 60)
}

var accountTotals = &memo.Counter[budget.Totals]{
	Daily:     true,
	Statement: addToAccount("0"),
	Total: `SELECT CAST(COALESCE(SUM(spent), 0) AS BIGINT), CAST(COALESCE(SUM(held), 0) AS BIGINT),
		CAST(COALESCE(SUM(spent_tokens), 0) AS BIGINT), CAST(COALESCE(SUM(held_tokens), 0) AS BIGINT) FROM accounts WHERE owner = ? AND day >= ?`,
	Fields: func(t *budget.Totals) []any { return []any{&t.Spent, &t.Held, &t.SpentTokens, &t.HeldTokens} },
	Apply: func(t *budget.Totals, added memo.Amounts) {
		*t = t.Plus(budget.Totals{Spent: added[0], Held: added[1], SpentTokens: added[2], HeldTokens: added[3]})
	},
}

// addToAccount returns the statement that adds to the part of an account that an expression gives.
func addToAccount(part string) string {
	return `INSERT INTO accounts (owner, day, part, spent, held, spent_tokens, held_tokens) VALUES (?, ?, ` + part + `, ?, ?, ?, ?)
		ON CONFLICT (owner, day, part) DO UPDATE SET spent = accounts.spent + excluded.spent, held = accounts.held + excluded.held,
		spent_tokens = accounts.spent_tokens + excluded.spent_tokens, held_tokens = accounts.held_tokens + excluded.held_tokens`
}

// Totals returns what an account has spent and holds.
func (r *Reader) Totals(account Account) (budget.Totals, error) {
	totals, err := recallOne(r.conn, accountTotals.Fields, accountTotals.Total, account.Owner, account.day())
	return totals.Plus(r.conn.accounts.addedFrom(accountRow{account.Owner, account.day()})), err
}

// openAccount spares the first look at the account of a session or a run that is being made.
func (c *conn) openAccount(owner string) {
	memo.Know(c.Conn, memo.Read{Query: accountTotals.Total, Key: owner, Second: int64(0)}, budget.Totals{})
}

// AddToAccounts adds change to each account.
func (tx *Tx) AddToAccounts(accounts []Account, change budget.Totals) error {
	for _, account := range accounts {
		if change.Held < 0 || change.HeldTokens < 0 {
			tx.effects.Released = append(tx.effects.Released, account.Owner)
		}
		if tx.conn.parallel != nil && !id.Session.Names(account.Owner) { // a session's is under its tree's lock
			tx.conn.accounts.add(account, change)
		} else {
			accountTotals.Add(tx.conn.Conn, account.Owner, account.day(), change.Spent, change.Held, change.SpentTokens, change.HeldTokens)
		}
	}
	return nil
}

// CapRaised tells the calls that wait for room on an account to look again.
func (tx *Tx) CapRaised(owner string) { tx.effects.Released = append(tx.effects.Released, owner) }

// Ceiling returns the total that the organisation may ever have spent, or nil
// if it has no limit.
func (r *Reader) Ceiling() (*int64, error) {
	return orZero(recallOne(r.conn, scalar[*int64], "SELECT ceiling FROM credit WHERE owner = ?", Organisation))
}

// SetCeiling sets what Ceiling returns.
func (tx *Tx) SetCeiling(ceiling *int64) error {
	if ceiling == nil {
		return tx.conn.exec("DELETE FROM credit WHERE owner = ?", Organisation)
	}
	return tx.conn.exec("INSERT INTO credit (owner, ceiling) VALUES (?, ?) ON CONFLICT (owner) DO UPDATE SET ceiling = excluded.ceiling",
		Organisation, *ceiling)
}
