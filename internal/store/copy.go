package store

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
)

// table is one that both databases have.
type table struct {
	name    string
	columns []column
}

type column struct{ name, kind string }

// tablesOf lists the tables of an embedded database.
func tablesOf(c *conn) ([]table, error) {
	tables, err := all(c, func(t *table) []any { return []any{&t.name} },
		"SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' AND name <> 'goose_db_version' ORDER BY name")
	for i := 0; i < len(tables) && err == nil; i++ {
		tables[i].columns, err = all(c, func(c *column) []any { return []any{&c.name, &c.kind} }, "SELECT name, type FROM pragma_table_info(?)", tables[i].name)
	}
	return tables, err
}

func (t table) columnList() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return strings.Join(names, ", ")
}

// eachRow gives fn the values of each row, in the same Go types from either database.
func (t table) eachRow(c *conn, fn func(values []any) error) error {
	fields := make([]any, len(t.columns))
	for i, column := range t.columns {
		fields[i] = map[string]any{"TEXT": new(*string), "BIGINT": new(*int64), "BOOLEAN": new(*bool), "BYTEA": new([]byte)}[column.kind]
	}
	return each(c, func(row scanner) error {
		err := row.Scan(fields...)
		values := make([]any, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			values[i], err = driverValue(fields[i])
			if data, isBytes := values[i].([]byte); isBytes && data == nil {
				values[i] = []byte{}
			}
		}
		if err != nil {
			return err
		}
		return fn(values)
	}, "SELECT "+t.columnList()+" FROM "+t.name)
}

func (t table) copy(from, to *conn) error {
	query := insert(t.name, t.columnList())
	err := t.eachRow(from, func(values []any) error { return to.exec(query, values...) })
	if err == nil {
		err = to.flush()
	}
	if err != nil {
		return fmt.Errorf("copy the table %s: %w", t.name, err)
	}
	return nil
}

// checksum covers every value of a table, whatever the order of its rows.
type checksum struct {
	rows int64
	sums [4]uint64
}

func (t table) checksum(c *conn) (sum checksum, err error) {
	err = t.eachRow(c, func(values []any) error {
		row := sha256.New()
		for _, value := range values {
			switch v := value.(type) {
			case string:
				fmt.Fprintf(row, "text %d %s", len(v), v)
			case []byte:
				fmt.Fprintf(row, "bytes %d %s", len(v), v)
			default:
				fmt.Fprintf(row, "%v;", v)
			}
		}
		digest := row.Sum(nil)
		for i := range sum.sums {
			sum.sums[i] += binary.BigEndian.Uint64(digest[8*i:])
		}
		sum.rows++
		return nil
	})
	return sum, err
}

// compare reads every table of two databases. It counts the rows of each, or
// names the first that differs.
func compare(tables []table, a, b *conn) (rows map[string]int64, differs string, err error) {
	rows = map[string]int64{}
	for _, t := range tables {
		want, err := t.checksum(a)
		if err != nil {
			return nil, "", err
		}
		got, err := t.checksum(b)
		if err != nil || got != want {
			return nil, t.name, err
		}
		rows[t.name] = got.rows
	}
	return rows, "", nil
}
