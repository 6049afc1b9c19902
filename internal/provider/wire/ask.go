package wire

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
)

// ErrNoRoute means that a server does not have, or does not offer, what was asked for.
var ErrNoRoute = errors.New("the server has no such route")

// Ask makes a free request beside the model calls, and returns its answer. It
// posts request as JSON, or is a GET if that is nil. Its error is ErrNoRoute or a *model.Error.
func (c *Client) Ask(ctx context.Context, path string, request any) (answer []byte, err error) {
	var body []byte
	if request != nil {
		if body, err = plainjson.Marshal(request); err != nil {
			return nil, &model.Error{Kind: model.BadRequest, Message: err.Error()}
		}
	}
	p := c.exchange(ctx, path, body, NewDraft(nil), func(r io.Reader) (err error) {
		answer, err = io.ReadAll(io.LimitReader(r, maxEventBytes))
		return err
	})
	switch {
	case p == nil:
		return answer, nil
	case p.status != 0 && !p.kind.Transient(), p.status == http.StatusNotImplemented:
		return nil, ErrNoRoute
	}
	p.billable = false
	return nil, c.explain(p, path)
}
