package memo_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
	"github.com/cadre/cadre/internal/store/storetest"
)

var (
	things = memo.NewTable("things", "id", "note, size", (*thing).fields, func(t *thing) bool { return t.size > 0 })
	sums   = &memo.Counter[int64]{
		Daily:     true,
		Statement: "INSERT INTO sums VALUES (?, ?, ?) ON CONFLICT (id, day) DO UPDATE SET n = sums.n + excluded.n",
		Total:     "SELECT CAST(COALESCE(SUM(n), 0) AS BIGINT) FROM sums WHERE id = ? AND day >= ?",
		Fields:    stmt.Scalar[int64], Apply: func(total *int64, added memo.Amounts) { *total += added[0] },
	}
	notes = &memo.List[string]{Query: "SELECT note FROM notes_of WHERE id = ? ORDER BY place", Fields: stmt.Scalar[string]}
)

const (
	days     = 3
	ofBoth   = "SELECT CAST((SELECT COALESCE(SUM(size), 0) FROM things) + (SELECT COALESCE(SUM(n), 0) FROM sums) AS BIGINT)"
	bySize   = "SELECT id FROM things WHERE id <> ? AND size > ? ORDER BY id"
	longNote = 20 << 10
)

type thing struct {
	id, note string
	size     int64
}

func (t *thing) fields() []any { return []any{&t.id, &t.note, &t.size} }

// world is what the tables should hold.
type world struct {
	things map[string]thing
	sums   map[string][days]int64
	notes  map[string][]string
}

func (w world) clone() world {
	return world{maps.Clone(w.things), maps.Clone(w.sums), maps.Clone(w.notes)}
}

// act does one random thing to both, and fails if a read differs.
func (w world) act(c *memo.Conn, dice *rand.Rand) error {
	id, n, day := fmt.Sprint(dice.IntN(4)), dice.Int64N(3), dice.Int64N(days)
	next := thing{id, strings.Repeat("x", []int{0, 1, 1, longNote}[dice.IntN(4)]), n}
	stored, exists := w.things[id]
	switch dice.IntN(19) {
	case 0, 1, 2:
		if w.things[id] = next; exists {
			things.Update(c, id, &next)
			return nil
		}
		return things.Insert(c, id, &next)
	case 3:
		delete(w.things, id)
		return c.Exec("DELETE FROM things WHERE id = ?", id)
	case 4:
		for id, t := range w.things {
			w.things[id] = thing{id, t.note, t.size + n}
		}
		return c.Exec("UPDATE things SET size = size + ?", n)
	case 5, 6:
		row := w.sums[id]
		row[day] += n
		w.sums[id] = row
		sums.Add(c, id, day, n)
		return nil
	case 7:
		maps.DeleteFunc(w.sums, func(id string, _ [days]int64) bool { _, kept := w.things[id]; return !kept })
		return c.Exec("DELETE FROM sums WHERE id NOT IN (SELECT id FROM things)")
	case 8:
		return c.Expect(things.Row(id), memo.Read{Query: sums.Total, Key: id, Second: day}, memo.Read{Query: ofBoth}, memo.Read{Query: notes.Query, Key: id})
	case 9:
		var got thing
		if err := things.Load(c, id, &got); exists || !errors.Is(err, stmt.ErrNotFound) {
			return cmp.Or(err, same("a row", got, stored))
		}
		return nil
	case 10:
		row := w.sums[id]
		return recalls(c, memo.Read{Query: sums.Total, Key: id, Second: day}, sum(row[day:]))
	case 11:
		return recalls(c, memo.Read{Query: ofBoth}, w.total())
	case 12, 13:
		place := len(w.notes[id])
		w.notes[id] = append(slices.Clip(w.notes[id]), next.note)
		return notes.Exec(c, id, func(rows []string) []string { return append(rows, next.note) }, "INSERT INTO notes_of VALUES (?, ?, ?)", id, place, next.note)
	case 14:
		delete(w.notes, id)
		return notes.Exec(c, id, func([]string) []string { return nil }, "DELETE FROM notes_of WHERE id = ?", id)
	case 15, 16:
		got, err := notes.Peek(c, id)
		return cmp.Or(err, same("a list", fmt.Sprint(got), fmt.Sprint(w.notes[id])))
	case 17:
		got, err := stmt.OrZero(stmt.One(things.Lagging(c), (*thing).fields, things.Row(id).Query, id))
		if unsaved := things.Unsaved(c, id); unsaved != nil {
			got = *unsaved
		}
		return cmp.Or(err, same("a row that may lag", got, stored))
	}
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(w.things)), func(other string) bool { return other == id || w.things[other].size <= n })
	return recalls(c, memo.Read{Query: bySize, Key: id, Second: n}, want...)
}

func (w world) total() (total int64) {
	for _, t := range w.things {
		total += t.size
	}
	for _, row := range w.sums {
		total += sum(row[:])
	}
	return total
}

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

func recalls[T any](c *memo.Conn, read memo.Read, want ...T) error {
	got, err := memo.All(c, stmt.Scalar[T], read)
	return cmp.Or(err, same(read.Query, fmt.Sprint(got), fmt.Sprint(want)))
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s gave %.40v, and not %.40v", what, got, want)
	}
	return nil
}

func open(t *testing.T) *store.DB {
	db, err := storetest.Open(t, t.TempDir(), clock.System{})
	if err == nil {
		t.Cleanup(func() { _ = db.Close() })
		err = db.Write(t.Context(), func(tx *store.Tx) error {
			return stmt.ExecNow(tx.Conn(), "CREATE TABLE things (id TEXT PRIMARY KEY, note TEXT, size BIGINT)",
				"CREATE TABLE sums (id TEXT, day BIGINT, n BIGINT, PRIMARY KEY (id, day))",
				"CREATE TABLE notes_of (id TEXT, place BIGINT, note TEXT, PRIMARY KEY (id, place))")
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestEveryReadAndEveryCommitIsAsWithoutAMemory(t *testing.T) {
	t.Parallel()
	db, refusal := open(t), errors.New("refused")
	committed := world{map[string]thing{}, map[string][days]int64{}, map[string][]string{}}
	for seed := range uint64(300) {
		var after world
		write := []func(func(*store.Tx) error) error{
			func(fn func(*store.Tx) error) error { return db.Write(t.Context(), fn) },
			func(fn func(*store.Tx) error) error { return db.WriteParallel(t.Context(), fn) },
		}[seed%2]
		err := write(func(tx *store.Tx) (err error) {
			dice := rand.New(rand.NewPCG(seed, 1))
			after = committed.clone()
			for i := 0; i < 36 && err == nil; i++ {
				err = after.act(tx.Conn(), dice)
			}
			if dice.IntN(5) == 0 {
				return cmp.Or(err, refusal)
			}
			return err
		})
		if err == nil {
			committed = after
		}
		if err == nil || errors.Is(err, refusal) {
			err = db.Read(t.Context(), func(r *store.Reader) error {
				return recalls(r.Conn(), memo.Read{Query: ofBoth}, committed.total())
			})
		}
		if err != nil {
			t.Fatalf("transaction %d: %v", seed, err)
		}
	}
}

func TestOfWritesThatShareACommitOnlyThoseThatSucceedAreAdded(t *testing.T) {
	t.Parallel()
	const writes = 200
	db, refusal := open(t), errors.New("refused")
	var group errgroup.Group
	for i := range writes {
		group.Go(func() error {
			err := db.WriteParallel(t.Context(), func(tx *store.Tx) error {
				c := tx.Conn()
				switch sums.Add(c, "all", 0, 1); i % 4 {
				case 0:
					return refusal
				case 1: // whose failure shows only when it is saved
					return errors.Join(things.Insert(c, "twice", &thing{id: "twice"}), things.Insert(c, "twice", &thing{id: "twice"}))
				}
				return nil
			})
			return same(fmt.Sprint("the success of write ", i, " (", err, ")"), err == nil, i%4 > 1)
		})
	}
	err := cmp.Or(group.Wait(), db.Write(t.Context(), func(tx *store.Tx) error {
		return recalls(tx.Conn(), memo.Read{Query: ofBoth}, writes/2)
	}))
	if err != nil {
		t.Fatal(err)
	}
}
