package store

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// scalar and document are the fields of a row that has one column.
func scalar[T any](value *T) []any   { return []any{value} }
func document[T any](value *T) []any { return []any{asJSON{value}} }

// asTime stores a time as Unix microseconds, and the zero time as NULL.
type asTime struct{ t *time.Time }

func (c asTime) Value() (driver.Value, error) { return stmt.Time{T: c.t}.Value() }
func (c asTime) Scan(src any) error           { return stmt.Time{T: c.t}.Scan(src) }

// asJSON stores a value as JSON text. Numbers in untyped values keep every digit.
type asJSON struct{ v any }

func (c asJSON) Value() (driver.Value, error) {
	data, err := plainjson.Marshal(c.v)
	return string(data), err
}

func (c asJSON) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("a JSON column holds %T", src)
	}
	if text == "{}" && reflect.TypeOf(c.v).Elem().Kind() == reflect.Struct { // as most options and grants are
		return nil
	}
	return c.Decode([]byte(text))
}

// Decode implements stmt.Decoder.
func (c asJSON) Decode(data []byte) error { return plainjson.Unmarshal(data, c.v) }

// update returns the statement that sets the listed columns of the row whose id
// is the last parameter.
func update(table, columns string) string {
	return "UPDATE " + table + " SET " + strings.ReplaceAll(columns, ",", " = ?,") + " = ? WHERE id = ?"
}

// Cursor selects up to Limit rows that follow the id After in a list's order.
type Cursor struct {
	After string
	Limit int
}

// filter builds the end of a list query.
type filter struct {
	conditions []string
	args       []any
}

// where adds a condition with one parameter, unless value is empty.
func (f *filter) where(condition, value string) {
	if value != "" {
		f.conditions = append(f.conditions, condition)
		f.args = append(f.args, value)
	}
}

// page returns the clauses and parameters for one page in the order of id.
func (f *filter) page(cursor Cursor, oldestFirst bool) (string, []any) {
	order, follows := " ORDER BY id DESC", "id < ?"
	if oldestFirst {
		order, follows = " ORDER BY id", "id > ?"
	}
	f.where(follows, cursor.After)
	if len(f.conditions) > 0 {
		order = " WHERE " + strings.Join(f.conditions, " AND ") + order
	}
	return order + " LIMIT ?", append(f.args, cursor.Limit)
}
