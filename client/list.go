package client

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/url"

	"github.com/cadre/cadre/api"
)

const maxPageSize = 100

// List is a listing that has not been fetched yet. Range over [List.All], or
// take it a page at a time with [List.Page].
type List[T any] struct {
	client *Client
	path   string
	filter url.Values
}

// Page fetches up to limit items that follow the cursor after. A limit of 0
// asks for the server's default, and an empty cursor for the first page.
func (l List[T]) Page(ctx context.Context, limit int, after string) (api.Page[T], error) {
	query := url.Values{}
	maps.Copy(query, l.filter)
	set(query, "limit", limit)
	set(query, "after", after)
	return get[api.Page[T]](ctx, l.client, l.path, query)
}

// All yields every item, fetching pages as it needs them. An error ends it.
func (l List[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for after := ""; ; {
			page, err := l.Page(ctx, maxPageSize, after)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Data {
				if !yield(item, nil) {
					return
				}
			}
			if !page.HasMore || page.NextCursor == nil {
				return
			}
			after = *page.NextCursor
		}
	}
}

// set adds a parameter to query unless its value is zero.
func set[T comparable](query url.Values, name string, value T) {
	var zero T
	if value != zero {
		query.Set(name, fmt.Sprint(value))
	}
}
