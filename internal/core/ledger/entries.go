package ledger

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/store"
)

// Outcome is what a model call or a command came to.
type Outcome struct {
	Usage  api.TokenUsage
	Amount int64
	// Estimated is set when the provider did not report the usage.
	Estimated  bool
	ProviderMS int64
	MachineMS  int64
	// Failure is the code of a call that gave no reply.
	Failure string
}

// Hold reserves a granted quote on every account that covers the session, and
// returns the id of its entry.
func Hold(t *sessions.Tree, s *store.Session, modelID, queueID string, quote budget.Quote) (string, error) {
	entry := newEntry(t, s, api.ComponentModel, modelID)
	entry.State, entry.HoldMicroUSD, entry.HeldTokens, entry.QueueID = api.EntryHeld, quote.Amount(), quote.Tokens(), queueID
	if err := add(t, s, entry); err != nil {
		return "", err
	}
	return entry.ID, t.Emit(s, api.ModelRequestStart{Model: modelID, HoldMicroUSD: entry.HoldMicroUSD, MaxOutputTokens: quote.Output})
}

// HoldTime reserves the price of a command's time, which Afford has allowed, and
// returns the id of its entry.
func HoldTime(t *sessions.Tree, s *store.Session, amount int64) (string, error) {
	entry := newEntry(t, s, api.ComponentComputer, s.MachineID)
	entry.State, entry.HoldMicroUSD = api.EntryHeld, amount
	return entry.ID, add(t, s, entry)
}

// Settle closes a hold, whoever holds the session now. An entry that was charged
// as an orphan meanwhile is corrected, once, by an outcome that is no estimate.
func Settle(t *sessions.Tree, s *store.Session, entryID string, outcome Outcome) error {
	entry, err := t.Tx.Entry(entryID)
	if err != nil || entry.State == api.EntrySettled || entry.State == api.EntryOrphaned && outcome.Estimated {
		return err
	}
	if entry.State == api.EntryOrphaned {
		if corrections, err := t.Tx.Corrections(entry); err != nil || len(corrections) > 0 {
			return err // a person has given its cost
		}
	}
	return closeEntry(t, s, entry, api.EntrySettled, outcome)
}

// ChargeOrphans charges in full the holds of a session's earlier workers, since
// nobody knows what became of their calls.
func ChargeOrphans(t *sessions.Tree, s *store.Session) error {
	entries, err := t.Tx.OpenHolds(s.ID)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		outcome := Outcome{Amount: entry.HoldMicroUSD, Estimated: true, Failure: string(api.EntryOrphaned)}
		if err := closeEntry(t, s, entry, api.EntryOrphaned, outcome); err != nil {
			return err
		}
		if entry.QueueID == "" {
			continue
		}
		if err := t.Tx.OfferRoom(entry.QueueID, 1); err != nil {
			return err
		}
	}
	return nil
}

func closeEntry(t *sessions.Tree, s *store.Session, before store.Entry, state api.EntryState, outcome Outcome) error {
	entry := before
	entry.State, entry.AmountMicroUSD, entry.TokenUsage, entry.Estimated = state, outcome.Amount, outcome.Usage, outcome.Estimated
	entry.MachineMS = outcome.MachineMS
	t.Tx.UpdateEntry(&entry)
	if err := post(t, s, before, entry); err != nil {
		return err
	}
	if entry.Component != api.ComponentModel && entry.HoldMicroUSD == 0 {
		return nil
	}
	if entry.Component == api.ComponentModel && before.State == api.EntryHeld {
		s.ModelCalls++
		err := t.Emit(s, api.ModelRequestEnd{
			Model: entry.Item, TokenUsage: outcome.Usage, ProviderMS: outcome.ProviderMS, Code: outcome.Failure,
			ConsumedMicroUSD: outcome.Amount, Estimated: outcome.Estimated, OverHold: overHold(entry),
		})
		if err != nil {
			return err
		}
	}
	return t.Emit(s, api.SessionUsage{TokenUsage: s.Usage, ConsumedMicroUSD: s.Consumed})
}

// Record charges a price that is known beforehand, and that Afford or Require has allowed.
// A price of 0 gets no entry: the ledger outlives its runs, and by default half of it would be tool calls at no cost.
func Record(t *sessions.Tree, s *store.Session, component api.Component, item string, amount int64) error {
	if amount == 0 {
		return nil
	}
	entry := newEntry(t, s, component, item)
	entry.State, entry.HoldMicroUSD, entry.AmountMicroUSD = api.EntrySettled, amount, amount
	return add(t, s, entry)
}

func add(t *sessions.Tree, s *store.Session, entry store.Entry) error {
	if err := t.Tx.InsertEntry(&entry); err != nil {
		return err
	}
	return post(t, s, store.Entry{}, entry)
}

func newEntry(t *sessions.Tree, s *store.Session, component api.Component, item string) store.Entry {
	return store.Entry{LedgerEntry: api.LedgerEntry{
		ID: id.Ledger.New(), PayerID: s.PayerID, AgentID: s.AgentID, SessionID: s.ID, RunID: s.RunID,
		Component: component, Item: item, Grading: s.Options.Grader, CreatedAt: t.Tx.Now,
	}}
}

// post moves the totals that cover a session by the change to one entry.
func post(t *sessions.Tree, s *store.Session, before, after store.Entry) error {
	from, to := weight(before), weight(after)
	change := budget.Totals{
		Spent: to.Spent - from.Spent, Held: to.Held - from.Held,
		SpentTokens: to.SpentTokens - from.SpentTokens, HeldTokens: to.HeldTokens - from.HeldTokens,
	}
	if change == (budget.Totals{}) {
		return nil
	}
	s.Consumed += change.Spent
	s.Usage = budget.AddUsage(s.Usage, after.TokenUsage) // an entry gains usage only once
	accounts := append(lastingAccounts(after), store.Account{Owner: s.RunID})
	// A tree is at most two levels deep, so these are s and all the sessions above it.
	for _, holder := range slices.Compact([]string{s.RootID, cmp.Or(s.ParentID, s.ID), s.ID}) {
		accounts = append(accounts, store.Account{Owner: holder})
	}
	if err := t.Tx.AddToAccounts(accounts, change); err != nil || change.Held >= 0 && change.HeldTokens >= 0 {
		return err
	}
	owners := make([]string, len(accounts))
	for i, account := range accounts {
		owners[i] = account.Owner
	}
	return t.Tx.CallUnderCaps(owners...)
}

// lastingAccounts are those of an entry that outlive its run. It counts in the period that opened it.
func lastingAccounts(entry store.Entry) []store.Account {
	return []store.Account{{Owner: store.Organisation}, {Owner: entry.PayerID, Day: entry.CreatedAt}}
}

// weight is an entry's share of its accounts' totals.
func weight(entry store.Entry) budget.Totals {
	switch entry.State {
	case api.EntryHeld:
		return budget.Totals{Held: entry.HoldMicroUSD, HeldTokens: entry.HeldTokens}
	case api.EntryOrphaned:
		return budget.Totals{Spent: entry.AmountMicroUSD, SpentTokens: entry.HeldTokens}
	default:
		return budget.Totals{Spent: entry.AmountMicroUSD, SpentTokens: budget.Tokens(entry.TokenUsage)}
	}
}

func overHold(entry store.Entry) bool {
	return entry.AmountMicroUSD > entry.HoldMicroUSD || budget.Tokens(entry.TokenUsage) > entry.HeldTokens
}

// View returns an entry as the API shows it.
func View(entry store.Entry) api.LedgerEntry {
	entry.OverHold = overHold(entry)
	return entry.LedgerEntry
}
