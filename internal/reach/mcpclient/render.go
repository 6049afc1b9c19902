package mcpclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
)

// render turns a result into text and images, and describes what is neither.
func render(result *mcp.CallToolResult) model.ToolResult {
	if result.NeedsInput() {
		return model.ToolFailed("The tool asked its client for more input, which Cadre cannot give. Try it with other arguments, or do without it.")
	}
	var parts []string
	var images [][]byte
	for _, content := range result.Content {
		if kind, image := imageIn(content); len(image) > 0 {
			parts, images = append(parts, fmt.Sprintf("[image: %s, %d bytes]", kind, len(image))), append(images, image)
		} else {
			parts = append(parts, describe(content))
		}
	}
	if structured := result.StructuredContent; structured != nil && !repeats(structured, parts) {
		data, _ := plainjson.Marshal(structured) // it was decoded from JSON
		parts = append(parts, string(data))
	}
	return model.ToolResult{Text: cmp.Or(strings.Join(parts, "\n"), "[no content]"), Images: images, IsError: result.IsError}
}

func imageIn(content mcp.Content) (mediaType string, data []byte) {
	switch c := content.(type) {
	case *mcp.ImageContent:
		return c.MIMEType, c.Data
	case *mcp.EmbeddedResource:
		if c.Resource != nil && strings.HasPrefix(c.Resource.MIMEType, "image/") {
			return c.Resource.MIMEType, c.Resource.Blob
		}
	}
	return "", nil
}

func describe(content mcp.Content) string {
	switch c := content.(type) {
	case *mcp.TextContent:
		return c.Text
	case *mcp.AudioContent:
		return fmt.Sprintf("[audio: %s, %d bytes, not shown]", c.MIMEType, len(c.Data))
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link: %s] %s", c.URI, cmp.Or(c.Description, c.Title, c.Name)))
	case *mcp.EmbeddedResource:
		if c.Resource != nil {
			return describeResource(c.Resource)
		}
	}
	return "[content of a kind that cannot be shown]"
}

func describeResource(r *mcp.ResourceContents) string {
	if len(r.Blob) > 0 && (!strings.HasPrefix(r.MIMEType, "text/") || !utf8.Valid(r.Blob)) {
		return fmt.Sprintf("[resource %s: %s, %d bytes, not shown]", r.URI, cmp.Or(r.MIMEType, "binary"), len(r.Blob))
	}
	return fmt.Sprintf("[resource %s]\n%s", r.URI, cmp.Or(r.Text, string(r.Blob)))
}

// repeats reports whether structured content only says again what the text does.
// Most servers send both: as the same JSON, or with the text as the one member.
func repeats(structured any, parts []string) bool {
	if wrapper, ok := structured.(object); ok && len(wrapper) == 1 {
		for _, member := range wrapper {
			if text, ok := member.(string); ok && slices.Contains(parts, text) {
				return true
			}
			if isContentList(member, len(parts)) {
				return true
			}
		}
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		return json.Valid([]byte(part)) && sameJSON(json.RawMessage(part), structured)
	})
}

// isContentList recognises a copy of the content blocks, whose media would
// otherwise reach the prompt as Base64.
func isContentList(member any, length int) bool {
	blocks, _ := member.([]any)
	return length > 0 && len(blocks) == length && !slices.ContainsFunc(blocks, func(block any) bool {
		fields, _ := block.(object)
		kind, _ := fields["type"].(string)
		return !slices.Contains([]string{"text", "image", "audio", "resource", "resource_link"}, kind)
	})
}

func sameJSON(a, b any) bool {
	plain := func(value any) (decoded any) {
		data, _ := json.Marshal(value) // both were decoded from JSON, or are JSON
		_ = json.Unmarshal(data, &decoded)
		return decoded
	}
	return reflect.DeepEqual(plain(a), plain(b))
}
