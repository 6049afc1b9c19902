// Package packed is the stored form of conversations and events. All in it is
// part of the database's format.
//
// A brief or an answer appears in two conversations, an assignment and several
// events. So each long string of those JSON documents is stored once for its run,
// compressed, in the table texts, and the documents hold references. A document
// reads back byte for byte.
package packed

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// minText is the length from which a row of its own saves space.
	minText = 256
	// maxRecent bounds the texts that a transaction looks for inside longer ones.
	maxRecent = 32
)

// Neither fails with fixed options. The database has checksums of its own.
var (
	compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(256<<10), zstd.WithLowerEncoderMem(true))
	decompressor, _ = zstd.NewReader(nil)
)

// Texts packs and unpacks the documents of one transaction or snapshot.
type Texts struct {
	Conn stmt.Conn
	// Warm may be nil.
	Warm *Warm
	// runs has the run of each session met so far.
	runs   map[string]string
	recent []text
	// unsaved are those that Pack has taken out of documents.
	unsaved []text
}

// text is a stored string, with its JSON escapes.
type text struct {
	runID   string
	digest  int64
	content []byte
}

// Doc is a document of a session.
type Doc struct {
	SessionID string
	JSON      []byte
}

// NoteRun spares a query for a session's run.
func (t *Texts) NoteRun(sessionID, runID string) {
	if t.runs == nil {
		t.runs = map[string]string{}
	}
	t.runs[sessionID] = runID
}

// SameRun does so for a session that is in the run of another.
func (t *Texts) SameRun(sessionID, otherID string) {
	if runID, known := t.runs[otherID]; known {
		t.runs[sessionID] = runID
	}
}

// Forget must follow a rollback to a savepoint.
func (t *Texts) Forget() { t.recent, t.unsaved = nil, nil }

func (t *Texts) runOf(sessionID string) (string, error) {
	runID, known := t.runs[sessionID]
	if known {
		return runID, nil
	}
	runID, err := stmt.One(t.Conn, stmt.Scalar[string], "SELECT run_id FROM sessions WHERE id = ?", sessionID)
	if err != nil {
		return "", fmt.Errorf("find the run of %s: %w", sessionID, err)
	}
	t.NoteRun(sessionID, runID)
	return runID, nil
}

func (t *Texts) remember(found text) {
	if len(t.recent) == maxRecent {
		t.recent = slices.Delete(t.recent, 0, 1)
	}
	t.recent = append(t.recent, found)
}

// Pack returns a document with references in place of its long strings, which Save must then store. It keeps none of its bytes.
func (t *Texts) Pack(doc Doc) ([]byte, error) {
	if len(doc.JSON) < minText {
		return doc.JSON, nil
	}
	runID, err := t.runOf(doc.SessionID)
	if err != nil {
		return nil, err
	}
	p := packer{Texts: t, runID: runID}
	out := replaceStrings(doc.JSON, p.packString)
	// What is a string in a message, such as a tool's result, may be an object in an event.
	for _, known := range t.recent {
		if known.runID == runID && looksLikeJSON(known.content) && len(known.content) <= len(out) {
			out = bytes.ReplaceAll(out, known.content, appendRef(nil, asIs, known.digest, Size(known.content)))
		}
	}
	return out, nil
}

// Unsaved reports whether Save has anything to do.
func (t *Texts) Unsaved() bool { return len(t.unsaved) > 0 }

// Save compresses and stores the texts that have been packed since the last time.
func (t *Texts) Save() (err error) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	for i := 0; i < len(t.unsaved) && err == nil; i++ {
		text := t.unsaved[i]
		err = t.Conn.Exec("INSERT INTO texts (run_id, digest, content) VALUES (?, ?, ?) ON CONFLICT (run_id, digest) DO NOTHING",
			text.runID, text.digest, compressor.EncodeAll(text.content, room.compressed[:0]))
	}
	t.unsaved = nil
	return err
}

// packer packs one document.
type packer struct {
	*Texts
	runID string
}

// packString looks into a string that is itself JSON, as a call's arguments are.
func (p *packer) packString(out, s []byte) []byte {
	inner, ok := unquote(s)
	if !ok {
		return p.packText(out, s)
	}
	if inner = replaceStrings(inner, p.packText); len(inner) < minText {
		return appendQuoted(out, inner)
	}
	return appendRef(out, quoted, p.take(inner), len(s))
}

// packText finds a text that was met earlier inside a longer one, as an answer is inside news of it.
func (p *packer) packText(out, s []byte) []byte {
	if len(s) < minText {
		return append(out, s...)
	}
	var longest text
	for _, known := range p.recent {
		if known.runID == p.runID && len(known.content) > len(longest.content) && bytes.Contains(s, known.content) {
			longest = known
		}
	}
	if longest.content == nil {
		return appendRef(out, asIs, p.take(s), len(s))
	}
	before, after, _ := bytes.Cut(s, longest.content)
	return p.packText(appendRef(p.packText(out, before), asIs, longest.digest, len(longest.content)), after)
}

// take returns the digest of a text. 64 bits are ample to tell apart those of one run.
func (p *packer) take(content []byte) int64 {
	sum := sha256.Sum256(content)
	digest := int64(binary.BigEndian.Uint64(sum[:]))
	if p.recall(p.runID, digest) == nil {
		own := text{p.runID, digest, bytes.Clone(content)}
		p.unsaved = append(p.unsaved, own)
		p.remember(own)
		p.Warm.add(own)
	}
	return digest
}

func (t *Texts) recall(runID string, digest int64) []byte {
	for _, known := range t.recent {
		if known.digest == digest && known.runID == runID {
			return known.content
		}
	}
	return nil
}

// Unpack puts the texts back into documents.
func (t *Texts) Unpack(docs []Doc) error {
	byRun := map[string][]*[]byte{}
	for i, doc := range docs {
		if indexRef(doc.JSON) < 0 {
			continue
		}
		runID, err := t.runOf(doc.SessionID)
		if err != nil {
			return err
		}
		byRun[runID] = append(byRun[runID], &docs[i].JSON)
	}
	for runID, ofRun := range byRun {
		contents := map[int64][]byte{}
		var digests []int64
		for _, doc := range ofRun {
			digests = appendDigests(digests, *doc)
		}
		if err := t.load(runID, digests, contents); err != nil {
			return err
		}
		for _, doc := range ofRun {
			*doc = expand(make([]byte, 0, Size(*doc)), *doc, contents)
		}
	}
	return nil
}

// load adds to contents some texts, and those to which they refer.
func (t *Texts) load(runID string, digests []int64, contents map[int64][]byte) error {
	var missing, inner []int64
	for _, digest := range digests {
		if _, seen := contents[digest]; seen {
			continue
		}
		if contents[digest] = t.recall(runID, digest); contents[digest] != nil {
			continue
		}
		if contents[digest] = t.Warm.content(runID, digest); contents[digest] != nil {
			t.remember(text{runID, digest, contents[digest]})
		} else {
			missing = append(missing, digest)
		}
	}
	for chunk := range slices.Chunk(missing, widestLookup) {
		if err := t.lookUp(runID, chunk, contents); err != nil {
			return err
		}
	}
	for _, digest := range digests {
		if contents[digest] == nil {
			return fmt.Errorf("the database has lost text %d of %s; restore a backup", digest, runID)
		}
		inner = appendDigests(inner, contents[digest])
	}
	if len(inner) == 0 {
		return nil
	}
	return t.load(runID, inner, contents)
}

const widestLookup = 64

// lookUp pads its list to one of three lengths, so that few statements are prepared.
func (t *Texts) lookUp(runID string, digests []int64, contents map[int64][]byte) error {
	width := 1
	for width < len(digests) {
		width *= 8
	}
	args := []any{runID}
	for i := range width {
		args = append(args, digests[min(i, len(digests)-1)])
	}
	query := "SELECT digest, content FROM texts WHERE run_id = ? AND digest IN (?" + strings.Repeat(", ?", width-1) + ")"
	return t.Conn.Query(query, args, func(row stmt.Row) (err error) {
		found := text{runID: runID}
		if err = row.Scan(&found.digest, &found.content); err == nil {
			found.content, err = decompressor.DecodeAll(found.content, nil)
		}
		if err == nil {
			contents[found.digest] = found.content
			t.remember(found)
		}
		return err
	})
}
