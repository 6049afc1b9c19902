package store

import (
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/packed"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// conn is the connection of one snapshot or transaction. This file has all that a query needs.
type conn struct {
	*memo.Conn
	// sites and habits are nil for the embedded database.
	sites  *Sites
	habits *habits
	// parallel is set only in a transaction that runs beside others.
	parallel stmt.Parallel
	texts    packed.Texts
	written
}

// written is what a transaction keeps of its own writes, and must drop if it undoes them.
type written struct {
	accounts sharedAccounts
	// lastSetup may not be in its table yet, since other trees would wait for its row.
	lastSetup struct {
		id   string
		body []byte
	}
	// appended has the messages, which a step reads again at once.
	appended map[messageKey]*model.Message
	unpacked unpacked
}

// newConn gives c a memory, unless its driver has given it one that lasts.
func newConn(c stmt.Conn, sites *Sites) *conn {
	memory, lasting := c.(*memo.Conn)
	if !lasting {
		memory = memo.New(c)
	}
	return &conn{Conn: memory, sites: sites, texts: packed.Texts{Conn: memory}}
}

type scanner = stmt.Row

// exec's failure may show only at a later statement, but always fails the transaction.
func (c *conn) exec(query string, args ...any) error { return c.Exec(query, args...) }

// each calls fn for each row of a query, and keeps none. fn must not run a statement.
func each(c *conn, fn func(scanner) error, query string, args ...any) error {
	return c.Query(query, args, fn)
}

// all returns every row of a query. fields says where in a T each column goes.
func all[T any](c *conn, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return stmt.All(c.Conn, fields, query, args...)
}

// one returns the first row of a query, or ErrNotFound.
func one[T any](c *conn, fields func(*T) []any, query string, args ...any) (T, error) {
	return stmt.One(c.Conn, fields, query, args...)
}

// recallAll is all for a query that steps keep asking: see memo.Read.
func recallAll[T any](c *conn, fields func(*T) []any, query, key string) ([]T, error) {
	return memo.All(c.Conn, fields, memo.Read{Query: query, Key: key})
}

// recallOne is one for such a query. It has at most one parameter after its key.
func recallOne[T any](c *conn, fields func(*T) []any, query, key string, second ...any) (T, error) {
	read := memo.Read{Query: query, Key: key}
	if len(second) > 0 {
		read.Second = second[0]
	}
	return memo.One(c.Conn, fields, read)
}

// recallFlag returns the answer to such a query that has no parameter.
func recallFlag(c *conn, query string) (bool, error) { return recallOne(c, scalar[bool], query, "") }

// orZero reads a missing row as the zero value.
func orZero[T any](value T, err error) (T, error) { return stmt.OrZero(value, err) }

// insert returns the statement that adds a row with the listed columns.
func insert(table, columns string) string { return stmt.Insert(table, columns) }

// pack returns a value as JSON, with its long strings moved to the table texts.
func (c *conn) pack(sessionID string, value any) (string, error) {
	body, err := c.takeTexts(sessionID, value)
	if c.texts.Unsaved() {
		c.toPack()
	}
	return body, err
}

// takeTexts is pack for a caller that will save the texts.
func (c *conn) takeTexts(sessionID string, value any) (body string, err error) {
	err = plainjson.Lend(value, func(data []byte) (err error) {
		data, err = c.texts.Pack(packed.Doc{SessionID: sessionID, JSON: data})
		body = string(data)
		return err
	})
	return body, err
}

// allPacked decodes what pack made of a session's values. The query selects that one column.
func allPacked[T any](c *conn, sessionID, query string, args ...any) ([]T, error) {
	bodies, err := all(c, scalar[[]byte], query, args...)
	if err != nil {
		return nil, err
	}
	return unpack[T](c, sessionID, bodies)
}

func unpack[T any, Body string | []byte](c *conn, sessionID string, bodies []Body) ([]T, error) {
	if len(bodies) == 0 {
		return nil, nil
	}
	docs, values := make([]packed.Doc, len(bodies)), make([]T, len(bodies))
	for i, body := range bodies {
		docs[i] = packed.Doc{SessionID: sessionID, JSON: []byte(body)}
	}
	err := c.texts.Unpack(docs)
	for i := 0; i < len(docs) && err == nil; i++ {
		err = plainjson.Unmarshal(docs[i].JSON, &values[i])
	}
	return values, err
}

// onePacked is allPacked for the first row, or ErrNotFound.
func onePacked[T any](c *conn, sessionID, query string, args ...any) (T, error) {
	return stmt.First(allPacked[T](c, sessionID, query, args...))
}
