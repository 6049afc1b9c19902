// Package api holds the wire types of Cadre's HTTP API, which openapi.yaml in
// this folder describes in full.
//
// Money is integer micro-USD and times are UTC. Later releases add fields and
// enum values, so build structs with keyed fields and allow for unknown values.
package api

// Page is one page of a list. Pass NextCursor as `after` for the next one.
type Page[T any] struct {
	Data       []T     `json:"data"`
	HasMore    bool    `json:"has_more"`
	NextCursor *string `json:"next_cursor"`
}

// Deleted acknowledges a deletion.
type Deleted struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Deleted bool   `json:"deleted"`
}
