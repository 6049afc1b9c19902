package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// tripTimeout gives up on a connection that has gone silent.
	tripTimeout = 2 * time.Minute
	// wholeTableTimeout does so for a copy of the database.
	wholeTableTimeout = 12 * time.Hour
	// maxHeldBytes bounds the parameters of the statements that are held back.
	maxHeldBytes = 4 << 20
)

// conn holds statements back until an answer is needed, and then sends
// them together, since a transaction keeps its locks through each round trip.
type conn struct {
	db        *pgx.Conn
	held      pgx.Batch
	heldBytes int
	// timeout bounds a round trip.
	timeout time.Duration
	// failure is the first since it was last cleared.
	failure error
}

func (c *conn) connected() bool { return c.db != nil && !c.db.IsClosed() }

func (c *conn) hangUp() {
	if c.connected() {
		_ = c.trip(c.db.Close) // it is closed either way
	}
	c.drop()
}

func (c *conn) Exec(query string, args ...any) error {
	if err := c.hold(query, args); err != nil || c.heldBytes < maxHeldBytes {
		return err
	}
	return c.Flush()
}

func (c *conn) hold(query string, args []any) error {
	const overhead = 64
	values := make([]any, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case []string, []int64: // ids, for ANY
			values[i] = arg
			continue
		}
		value, err := stmt.Value(arg)
		if err != nil {
			return fmt.Errorf("parameter %d of %q: %w", i+1, query, err)
		}
		switch v := value.(type) {
		case string:
			value = escapeText(v)
			c.heldBytes += len(v)
		case []byte:
			value = append([]byte{}, v...) // its owner may reuse it, and nil would be NULL
			c.heldBytes += len(v)
		}
		values[i] = value
		c.heldBytes += overhead
	}
	c.held.Queue(numbered(query), values...)
	return nil
}

func (c *conn) Query(query string, args []any, row func(stmt.Row) error) error {
	if err := c.QueryLater(query, args, row); err != nil {
		return err
	}
	return c.Flush()
}

// QueryLater implements stmt.Pipeline.
func (c *conn) QueryLater(query string, args []any, row func(stmt.Row) error) error {
	if err := c.hold(query, args); err != nil {
		return err
	}
	c.held.QueuedQueries[c.held.Len()-1].Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := row(unescaping{rows, c.db.TypeMap()}); err != nil {
				return err
			}
		}
		return rows.Err()
	})
	return nil
}

func (c *conn) Flush() error {
	if c.held.Len() == 0 {
		return nil
	}
	batch := c.held
	c.drop()
	return c.trip(func(ctx context.Context) error { return c.db.SendBatch(ctx, &batch).Close() })
}

func (c *conn) drop() { c.held, c.heldBytes = pgx.Batch{}, 0 }

// trip runs an exchange with the server, and tells a lost connection from other failures.
func (c *conn) trip(exchange func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	err := exchange(ctx)
	switch {
	case err == nil:
	case c.db.IsClosed() || goingAway(err):
		err = unavailable(err)
	case sqlState(err) == diskFull:
		err = fmt.Errorf("%w: %w", store.ErrFull, err)
	}
	c.failure = cmp.Or(c.failure, err)
	return err
}

const diskFull, lockNotAvailable = "53100", "55P03"

// goingAway reports whether the server has said that it is going away, or is now a standby.
func goingAway(err error) bool {
	const readOnly = "25006"
	code := sqlState(err)
	return strings.HasPrefix(code, "08") || strings.HasPrefix(code, "57P") || code == readOnly
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// unescaping scans a row with its text as it was before escapeText.
type unescaping struct {
	rows  pgx.Rows
	types *pgtype.Map
}

func (u unescaping) Scan(into ...any) error {
	columns, values, escaped := u.rows.FieldDescriptions(), u.rows.RawValues(), false
	for i, value := range values {
		if columns[i].DataTypeOID == pgtype.TextOID && bytes.Contains(value, []byte(escapeMark)) {
			if !escaped {
				values, escaped = slices.Clone(values), true
			}
			values[i] = unescapeText(value)
		}
	}
	if escaped {
		return pgx.ScanRow(u.types, columns, values, into...)
	}
	return u.rows.Scan(into...)
}

// Values implements stmt.RawRow.
func (u unescaping) Values() (stmt.Values, error) {
	values := make(stmt.Values, len(u.rows.RawValues()))
	into := make([]any, len(values))
	for i := range values {
		into[i] = anyValue{&values[i]}
	}
	return values, u.Scan(into...)
}

// anyValue has pgx convert a column as it does for database/sql.
type anyValue struct{ into *any }

func (a anyValue) Scan(value any) error {
	*a.into = value
	return nil
}
