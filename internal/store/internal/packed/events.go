package packed

import (
	"bytes"
	_ "embed" // for the dictionary
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/oklog/ulid/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// A row of event_log holds events that one session logged in a row, at one time. Its
// seq and tree_seq are those of the last. Its body has a line for each, compressed:
//
//	[ID SPACE] TYPE SPACE DATA
//
// The ID is there only if EventID does not give it.

// dictionaryText is what most rows have in common. Stored rows need it as it is,
// so it never changes. An event that it lacks only takes a little more space.
//
//go:embed dictionary.txt
var dictionaryText []byte

var dictionary = s2.MakeDict(dictionaryText, nil)

// EventID returns the id of a tree's event. It is a ULID, whose random part is
// made of the tree and the event's place in it.
func EventID(rootID string, treeSeq int64, at time.Time) string {
	tree := fnv.New64a()
	tree.Write([]byte(rootID))
	var u ulid.ULID
	binary.BigEndian.PutUint64(u[4:], tree.Sum64())
	binary.BigEndian.PutUint32(u[12:], uint32(treeSeq))
	_ = u.SetTime(ulid.Timestamp(at)) // fails only past the year 10000
	var text [len(id.Event) + ulid.EncodedSize]byte
	_ = u.MarshalTextTo(text[copy(text[:], id.Event):]) // fails only for another length
	return string(text[:])
}

// WriteEvents adds events of one tree to the log, in order. One with no ID reads back with that of EventID.
func (t *Texts) WriteEvents(rootID string, events []api.Event) error {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	body := room.plain[:0]
	for i, e := range events {
		data, err := t.Pack(Doc{e.SessionID, e.Data})
		if err != nil {
			return err
		}
		if bytes.IndexByte(data, '\n') >= 0 { // in JSON that is only white space
			data = bytes.ReplaceAll(data, []byte("\n"), []byte(" "))
		}
		if e.ID != "" && e.ID != EventID(rootID, e.TreeSeq, e.CreatedAt) {
			body = append(append(body, e.ID...), ' ')
		}
		body = append(append(append(append(body, e.Type...), ' '), data...), '\n')
		if i+1 < len(events) && sharesRow(e, events[i+1]) {
			continue
		}
		err = t.Conn.Exec("INSERT INTO event_log (root_id, tree_seq, session_id, seq, created_at, body) VALUES (?, ?, ?, ?, ?, ?)",
			rootID, e.TreeSeq, e.SessionID, e.Seq, e.CreatedAt.UnixMicro(), dictionary.Encode(room.compressed[:], body))
		if err != nil {
			return err
		}
		body = body[:0]
	}
	return nil
}

// scratch is room for a usual row. A connection copies what it keeps.
type scratch struct{ plain, compressed [4 << 10]byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func sharesRow(e, next api.Event) bool {
	return next.SessionID == e.SessionID && next.Seq == e.Seq+1 && next.TreeSeq == e.TreeSeq+1 && next.CreatedAt.Equal(e.CreatedAt)
}

// ScanEvents calls visit for the events in the rows of event_log that some clauses
// select, until it returns false. Their data is still packed: see UnpackEvents.
func (t *Texts) ScanEvents(clauses string, args []any, visit func(api.Event) bool) error {
	more := true
	return t.Conn.Query("SELECT root_id, tree_seq, session_id, seq, created_at, body FROM event_log "+clauses, args, func(row stmt.Row) error {
		if !more {
			return nil
		}
		var rootID string
		var e api.Event
		var body []byte
		if err := row.Scan(&rootID, &e.TreeSeq, &e.SessionID, &e.Seq, stmt.Time{T: &e.CreatedAt}, &body); err != nil {
			return err
		}
		body, err := dictionary.Decode(nil, body)
		if err != nil {
			return fmt.Errorf("the events of %s up to %d are damaged; restore a backup (%w)", e.SessionID, e.Seq, err)
		}
		count := int64(bytes.Count(body, []byte("\n")))
		e.Seq, e.TreeSeq = e.Seq-count, e.TreeSeq-count
		for line := range bytes.Lines(body) {
			e.Seq++
			e.TreeSeq++
			kind, data, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
			if e.ID = string(kind); id.Event.Names(e.ID) {
				kind, data, _ = bytes.Cut(data, []byte(" "))
			} else {
				e.ID = EventID(rootID, e.TreeSeq, e.CreatedAt)
			}
			e.Type, e.Data = api.EventType(kind), data[:len(data):len(data)]
			more = more && visit(e)
		}
		return nil
	})
}

// UnpackEvents puts the texts back into the data of events.
func (t *Texts) UnpackEvents(events []api.Event) error {
	docs := make([]Doc, len(events))
	for i, e := range events {
		docs[i] = Doc{e.SessionID, e.Data}
	}
	err := t.Unpack(docs)
	for i := range events {
		events[i].Data = docs[i].JSON
	}
	return err
}
