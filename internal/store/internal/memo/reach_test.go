package memo

import (
	"fmt"
	"testing"
)

func TestAStatementsTablesAreFound(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"SELECT id, sessions FROM runs WHERE id = ?":                                       "[runs] []  false",
		"SELECT 1 FROM a x, b AS y, c JOIN d ON d.id = c.id":                               "[a b c d] []  false",
		"select (SELECT 1 FROM a) FROM b FOR UPDATE":                                       "[a b] []  false",
		"INSERT INTO a (x, y) VALUES (?, ?) ON CONFLICT (x) DO UPDATE SET y = excluded.y":  "[a] [a] a false",
		"UPDATE a SET x = (SELECT MAX(x) FROM a)":                                          "[a] [a] a false",
		"INSERT INTO a SELECT x FROM b":                                                    "[a b] [a]  false",
		"WITH old AS (SELECT id FROM a)\n\tDELETE FROM b WHERE id IN (SELECT id FROM old)": "[a b old] [b]  false",
		"ROLLBACK TO one": "[] []  true",
	} {
		if r := parse(query); fmt.Sprint(r.names, " ", r.changes, " ", r.only, " ", r.unknown) != want {
			t.Errorf("%s: got %+v, want %s", query, *r, want)
		}
	}
}
