package packed_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/packed"
	"github.com/cadre/cadre/internal/store/internal/stmt"
	"github.com/cadre/cadre/internal/store/sqlite"
)

// roundTrip packs documents in one transaction and unpacks them with no memory of it.
// It returns the bytes that the documents have kept, and the number of texts.
func roundTrip(t rapid.TB, db *store.DB, docs ...string) (kept, stored int) {
	err := db.Write(context.Background(), func(tx *store.Tx) (err error) {
		if err := tx.Conn().Exec("DELETE FROM texts"); err != nil {
			return err
		}
		writer, reader := packed.Texts{Conn: tx.Conn()}, packed.Texts{Conn: tx.Conn()}
		writer.NoteRun("s", "run")
		reader.NoteRun("s", "run")
		back := make([]packed.Doc, len(docs))
		for i, doc := range docs {
			lent := []byte(doc)
			body, err := writer.Pack(packed.Doc{SessionID: "s", JSON: lent})
			if err != nil {
				return err
			}
			back[i] = packed.Doc{SessionID: "s", JSON: bytes.Clone(body)}
			clear(lent) // as its owner may
			kept += len(back[i].JSON)
			if size := packed.Size(back[i].JSON); size > len(doc) || 2*size < len(doc) {
				t.Errorf("%q is said to have %d bytes", doc, size)
			}
		}
		if err := writer.Save(); err != nil {
			return err
		}
		if err := reader.Unpack(back); err != nil {
			return err
		}
		for i, doc := range docs {
			if string(back[i].JSON) != doc {
				t.Errorf("%q came back as %q", doc, back[i].JSON)
			}
		}
		stored, err = stmt.One(tx.Conn(), stmt.Scalar[int], "SELECT COUNT(*) FROM texts")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return kept, stored
}

func open(t *testing.T) *store.DB {
	db, err := sqlite.Open(t.Context(), t.TempDir(), clock.System{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func encoded(values ...any) string {
	data, _ := plainjson.Marshal(values) // cannot fail on text and sound JSON
	return string(data)
}

func TestATextIsStoredOnceHoweverItIsQuoted(t *testing.T) {
	t.Parallel()
	brief := strings.Repeat("Say \"when\", in C:\\.\n", 50)
	args := encoded("member", brief)

	kept, stored := roundTrip(t, open(t), encoded(args), encoded(json.RawMessage(args)), encoded(brief), encoded("News: "+brief+" That is all."))

	if kept > 200 || stored != 1 {
		t.Errorf("the documents keep %d bytes, beside %d texts", kept, stored)
	}
}

func TestAnyDocumentReadsBackByteForByte(t *testing.T) {
	t.Parallel()
	db := open(t)
	pieces := rapid.SampledFrom([]string{"\"", "\\", "\n", "\x01", "\x02", "é", "\u2028", "{", "[", "\\u0041", strings.Repeat("a", 130), strings.Repeat("b\\", 200)})
	rapid.Check(t, func(t *rapid.T) {
		docs := []string{"[]"}
		for range rapid.IntRange(1, 80).Draw(t, "documents") {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "text"), "")
			earlier := rapid.SampledFrom(docs).Draw(t, "earlier")
			choices := []string{encoded(text), encoded(earlier), encoded(text, json.RawMessage(earlier)), encoded(earlier + text)}
			if doc := rapid.SampledFrom(choices).Draw(t, "document"); len(doc) < 20_000 {
				docs = append(docs, doc)
			}
		}
		roundTrip(t, db, docs...)
	})
}
