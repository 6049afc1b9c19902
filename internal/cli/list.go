package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/display"
)

const maxPageSize = 100

// listFlags select a stretch of a list.
type listFlags struct {
	limit uint // 0: all
	after string
}

func (f *listFlags) register(cmd *cobra.Command, limit uint) {
	cmd.Flags().UintVar(&f.limit, "limit", limit, "list at most `N`; 0 lists all")
	cmd.Flags().StringVar(&f.after, "after", "", "continue from the `cursor` that an earlier list gave")
}

// listing says how to print items of one kind.
type listing[T any] struct {
	none    string // said instead of an empty table
	columns []display.Column
	row     func(T) []string
}

// print fetches the stretch of list that flags select, and prints it as one page.
func (l listing[T]) print(ctx context.Context, p *program, list client.List[T], flags listFlags) error {
	page, err := fetch(ctx, list, flags)
	if err != nil {
		return err
	}
	p.answer(page, func() {
		if len(page.Data) == 0 {
			p.out.Prose(display.Plain, l.none)
			return
		}
		table := display.Table{Columns: l.columns}
		for _, item := range page.Data {
			table.Add(display.Plain, l.row(item)...)
		}
		p.out.Table(table)
		p.noteMore(page.HasMore, page.NextCursor)
	})
	return nil
}

func (p *program) noteMore(hasMore bool, cursor *string) {
	if hasMore {
		p.notef("There are more: add --after %s, or --limit 0 for all.", *cursor)
	}
}

// fetch returns the stretch of list that flags select, as one page.
func fetch[T any](ctx context.Context, list client.List[T], flags listFlags) (api.Page[T], error) {
	all := api.Page[T]{Data: []T{}}
	for after := flags.after; ; after = *all.NextCursor {
		size := maxPageSize
		if flags.limit > 0 {
			size = int(min(flags.limit-uint(len(all.Data)), maxPageSize))
		}
		page, err := list.Page(ctx, size, after)
		if err != nil {
			return all, err
		}
		page.Data = append(all.Data, page.Data...)
		all = page
		if !all.HasMore || flags.limit > 0 && uint(len(all.Data)) >= flags.limit {
			return all, nil
		}
	}
}

// collect returns the whole of list.
func collect[T any](ctx context.Context, list client.List[T]) ([]T, error) {
	page, err := fetch(ctx, list, listFlags{})
	return page.Data, err
}
