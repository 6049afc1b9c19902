package tool

import (
	"cmp"
	"encoding/json"

	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/rules/agent"
)

func init() {
	register(builtIn{name: agent.ToolBoardRead, place: 40, offered: hasBoard, run: boardRead})
	register(builtIn{name: agent.ToolBoardWrite, place: 41, offered: hasBoard, run: boardWrite})
}

func hasBoard(c candidate) bool { return c.session.BoardID != "" }

func boardRead(in invocation) (any, error) {
	var read board.Read
	if err := in.decode(&read); err != nil {
		return nil, err
	}
	return board.Look(in.tree.Tx, in.session, read)
}

func boardWrite(in invocation) (any, error) {
	var write board.Write
	var given struct{ Assignee json.RawMessage }
	if err := cmp.Or(in.decode(&write), in.decode(&given)); err != nil {
		return nil, err
	}
	asked, err := in.askedOutcome()
	if err != nil {
		return nil, err
	}
	if write.Row, write.Files, err = in.takeRow(write.Files); err != nil {
		return nil, err
	}
	write.HasAssignee, write.Outcome = given.Assignee != nil, asked
	return in.runner.Boards.Write(in.tree.Tx, in.session, write)
}
