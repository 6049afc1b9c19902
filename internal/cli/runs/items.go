package runs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/format/sheet"
)

// A request's items stay under both of these, and so under the server's limits.
const (
	itemsAtOnce     = 500
	itemBytesAtOnce = 1 << 20
)

// itemSource is what --each names: a list of records, or else documents.
type itemSource struct {
	role          string // what messages call it
	given, source string // as typed, and as an absolute path
	list          *sheet.List
	documents     []attach.Document
	limit         int // 0: none
}

func (s itemSource) close() {
	if s.list != nil {
		_ = s.list.Close() // it was only read
	}
}

func openItems(t *command.Terminal, flags eachFlags) (s itemSource, err error) {
	s = itemSource{role: cmp.Or(flags.role, "--each"), given: flags.source, limit: int(flags.limit)}
	options, err := flags.listOptions()
	if err != nil {
		return s, err
	}
	if s.source, err = filepath.Abs(flags.source); err != nil {
		return s, err
	}
	info, err := os.Stat(s.source)
	if err != nil || info.IsDir() || !sheet.IsList(s.source) {
		s.documents, err = attach.Each(s.role, flags.source, flags.out, t.Warnf)
		s.documents = attach.Recode(s.documents, options.Encoding)
		return s, err
	}
	if out, err := os.Stat(flags.out); err == nil && os.SameFile(info, out) {
		return s, command.Usagef("--out would replace the list that %s names: name another file", s.role)
	}
	if s.list, err = sheet.Open(s.source, options); err != nil {
		return s, s.blame(err)
	}
	if len(s.list.Sheets) > 0 && s.list.Sheet != s.list.Sheets[0] { // each sheet is a batch of its own to resume
		s.source += "#" + s.list.Sheet
	}
	describeList(t, s)
	return s, nil
}

// sendItems adds the items to a draft a few at a time, and returns it with them.
func sendItems(ctx context.Context, c *client.Client, t *command.Terminal, draft api.Batch, s itemSource) (api.Batch, error) {
	if s.list != nil {
		draft, err := sendRecords(ctx, c, draft, s)
		nameSkipped(t, s.list.Skipped)
		return draft, err
	}
	if s.limit > 0 {
		s.documents = s.documents[:min(s.limit, len(s.documents))]
	}
	t.Notef("Reading %s.", display.Count(len(s.documents), "document"))
	for documents := range slices.Chunk(s.documents, itemsAtOnce) {
		fileIDs, err := launch.Upload(ctx, c, t, documents)
		if err != nil {
			return draft, err
		}
		items := make([]api.BatchItem, len(fileIDs))
		for i, fileID := range fileIDs {
			items[i].FileID = fileID
		}
		if draft, err = c.AddBatchItems(ctx, draft.ID, items); err != nil {
			return draft, command.BlameFlag(err, map[string]string{"items": "--each"})
		}
	}
	return draft, nil
}

func sendRecords(ctx context.Context, c *client.Client, draft api.Batch, s itemSource) (api.Batch, error) {
	for {
		var items []api.BatchItem
		for size := 0; len(items) < itemsAtOnce && size < itemBytesAtOnce && (s.limit == 0 || draft.Counts.Total+len(items) < s.limit); {
			record, err := s.list.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return draft, s.blame(err)
			}
			items, size = append(items, api.BatchItem{Input: record}), size+len(record)
		}
		switch {
		case len(items) == 0 && draft.Counts.Total == 0:
			return draft, s.blame(errors.New("it has no items: write one on each line, below the header if it is a table"))
		case len(items) == 0:
			return draft, nil
		}
		var err error
		if draft, err = c.AddBatchItems(ctx, draft.ID, items); err != nil {
			return draft, command.BlameFlag(err, map[string]string{"items": "--each"})
		}
	}
}
