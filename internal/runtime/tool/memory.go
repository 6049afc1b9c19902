package tool

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/memory"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/session"
)

const toolMemoryWrite = "memory_write"

func init() {
	register(builtIn{name: "memory_read", place: 80, offered: hasMemory("memory_read"), run: memoryRead})
	register(builtIn{name: toolMemoryWrite, place: 81, offered: hasMemory(toolMemoryWrite), run: memoryWrite, define: func(c candidate) model.Tool {
		return definition(toolMemoryWrite, "seated", hasBoard(c), "maxName", memory.MaxNameChars, "maxText", memory.MaxTextChars)
	}})
}

// hasMemory offers a tool with `memory: true`, whatever the default for tools is, unless its own entry denies it.
func hasMemory(name string) func(candidate) bool {
	return func(c candidate) bool {
		return c.spec.Memory && customPermission(c.spec.Tools, name) != api.PermissionDeny &&
			!slices.ContainsFunc(c.spec.CustomTools, func(tool api.CustomTool) bool { return tool.Name == name })
	}
}

func memoryRead(in invocation) (any, error) {
	var args struct{ Name string }
	if err := in.decode(&args); err != nil {
		return nil, err
	}
	notes, err := memory.Read(in.tree.Tx, in.session, args.Name)
	return session.Output{Value: map[string]any{"notes": notes}, Whole: true}, err
}

func memoryWrite(in invocation) (any, error) {
	var args struct {
		Name, Text string
		Shared     *bool
	}
	if err := in.decode(&args); err != nil {
		return nil, err
	}
	note, err := memory.Write(in.tree.Tx, in.session, args.Name, args.Text, args.Shared)
	return map[string]any{"name": note.Name, "version": note.Version, "shared": note.BoardID != "", "erased": note.Text == ""}, err
}
