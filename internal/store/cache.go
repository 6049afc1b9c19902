package store

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A shelf holds the answers that depend on some tables.
type shelf int

const (
	sessionShelf shelf = iota
	treeShelf
	runShelf
	entryShelf
	accountShelf
	setupShelf
	agentShelf
	boardShelf
	limitShelf
	shelfCount
)

var shelfOfTable = map[string]shelf{
	"sessions": sessionShelf, "trees": treeShelf, "runs": runShelf, "ledger": entryShelf, "accounts": accountShelf, "setups": setupShelf,
	"agents": agentShelf, "agent_versions": agentShelf, "boards": boardShelf, "seats": boardShelf, "credit": limitShelf, "cooldowns": limitShelf,
}

// Bytes, by the estimate of clone.
const (
	maxShelfBytes  = 1 << 20
	maxAnswerBytes = 64 << 10
)

// slot names an answer.
type slot struct {
	shelf shelf
	id    string
	// aspect tells apart the answers about one id.
	aspect any
}

// cache spares the writer from reading again what it has just read or written.
// It is sound because nothing else writes: a statement that changes a table
// empties that table's shelf, unless it goes through rewrite or discard, and a
// rollback or a write by another program empties them all. Answers go in and out as
// copies. A conn without a cache asks the database every time.
type cache struct {
	shelves [shelfCount]struct {
		answers map[slot]answer
		bytes   int
	}
}

type answer struct {
	value any   // a *T that is never changed
	err   error // nil or ErrNotFound
	bytes int
}

var writtenTable = regexp.MustCompile(`(?i)\b(?:INTO|UPDATE|DELETE\s+FROM)\s+"?(\w+)`)

// shelvesSpoiltBy returns the shelves of the tables that a statement writes.
func shelvesSpoiltBy(query string) (spoilt []shelf) {
	for _, found := range writtenTable.FindAllStringSubmatch(query, -1) {
		if s, cached := shelfOfTable[strings.ToLower(found[1])]; cached {
			spoilt = append(spoilt, s)
		}
	}
	return spoilt
}

func (c *cache) empty(s shelf) { c.shelves[s].answers, c.shelves[s].bytes = nil, 0 }

func (c *cache) forget(at slot) {
	s := &c.shelves[at.shelf]
	s.bytes -= s.answers[at].bytes
	delete(s.answers, at)
}

// keep stores a copy of an answer. A full shelf drops arbitrary ones, which at worst costs a query.
func keep[T any](c *cache, at slot, value *T, err error) {
	c.forget(at)
	const overhead = 128
	kept := new(T)
	bytes := overhead + len(at.id) + clone(kept, value)
	if bytes > maxAnswerBytes {
		return
	}
	s := &c.shelves[at.shelf]
	if s.answers == nil {
		s.answers = map[slot]answer{}
	}
	for s.bytes+bytes > maxShelfBytes {
		for other := range s.answers {
			c.forget(other)
			break
		}
	}
	s.answers[at] = answer{value: kept, err: err, bytes: bytes}
	s.bytes += bytes
}

// peek returns a kept value, only to be read, or nil.
func peek[T any](c *cache, at slot) *T {
	if c == nil {
		return nil
	}
	kept := c.shelves[at.shelf].answers[at]
	if value, ok := kept.value.(*T); ok && kept.err == nil {
		return value
	}
	return nil
}

// recall returns what load would. All that load reads must be on the slot's shelf.
func recall[T any](c *conn, at slot, load func() (T, error)) (value T, err error) {
	if c.cache == nil {
		return load()
	}
	kept := c.cache.shelves[at.shelf].answers[at]
	if known, ok := kept.value.(*T); ok {
		if auditCache {
			audit(at, *known, kept.err, load)
		}
		clone(&value, known)
		return value, kept.err
	}
	if value, err = load(); err == nil || errors.Is(err, ErrNotFound) {
		keep(c.cache, at, &value, err)
	}
	return value, err
}

// audit panics unless the database agrees with a kept answer.
func audit[T any](at slot, value T, keptErr error, load func() (T, error)) {
	stored, err := load()
	if err != nil && !errors.Is(err, ErrNotFound) {
		return // it has no answer to compare
	}
	want, _ := Marshal(stored) // both came from JSON or are plain columns
	got, _ := Marshal(value)
	if string(got) != string(want) || (err == nil) != (keptErr == nil) {
		panic(fmt.Sprintf("the cache has %s (%v) for %+v, and the database %s (%v)", got, keptErr, at, want, err))
	}
}

// discard runs a statement that changes no answer but that in one slot.
func (c *conn) discard(at slot, query string, args ...any) error {
	c.cache.forget(at)
	_, err := c.execUncached(query, args...)
	return err
}

// rewrite is discard for a caller that knows the new answer, if there is a row to take it.
func rewrite[T any](c *conn, at slot, value *T, query string, args ...any) error {
	c.cache.forget(at)
	result, err := c.execUncached(query, args...)
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	if rows == 1 {
		keep(c.cache, at, value, nil)
	}
	return err
}
