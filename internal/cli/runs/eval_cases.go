package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/launch"
)

// answerField is that of an answer whose fields nothing names.
const answerField = "answer"

var expectedColumn = regexp.MustCompile(`^(?i:expected)(?:\.\s*(.+))?$`)

// caseSet is the cases of an eval. If they are documents, there is one for each item.
type caseSet struct {
	source string
	// items get their expected fields from settle.
	items     []api.BatchItem
	expected  []expectation
	documents []attach.Document
	// files are all that the cases are read from.
	files []string
	// semicolons part the cells where a comma may be the decimal mark.
	semicolons bool
	// workbook is set if a number's cell was read with a point, whatever the texts beside it have.
	workbook bool
}

func readCases(t *command.Terminal, flags evalFlags, given string) (cases caseSet, err error) {
	each := flags.run.each
	each.source, each.role, each.out = given, "CASES", "" // a file that --out names is not left out, but refused
	items, err := openItems(t, each)
	if err != nil {
		return cases, err
	}
	defer items.close()
	if cases.source = items.source; items.list == nil {
		return cases, cases.pair(items, each)
	}
	cases.files, cases.semicolons, cases.workbook = []string{given}, items.list.Delimiter == ';', items.list.Sheet != ""
	for items.limit == 0 || len(cases.items) < items.limit {
		record, err := items.list.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return cases, items.blame(err)
		}
		for _, name := range flags.expect {
			if len(cases.items) == 0 && !gjson.GetBytes(record, gjson.Escape(name)).Exists() {
				return cases, command.Usagef("--expect %s: %s has no such column", name, given)
			}
		}
		input, expected := splitCase(record, flags.expect, items.list.Header != nil)
		if err := checkInput(input, flags.input); err != nil {
			return cases, items.blame(err)
		}
		cases.items, cases.expected = append(cases.items, api.BatchItem{Input: input}), append(cases.expected, expected)
	}
	if nameSkipped(t, items.list.Skipped); len(cases.items) == 0 {
		return cases, items.blame(errors.New("it has no cases: write one on each line, below the header if it is a table"))
	}
	return cases, nil
}

// splitCase takes the expected fields out of a record, whose others keep their order. An empty cell expects nothing.
func splitCase(record json.RawMessage, alsoExpected []string, isRow bool) (json.RawMessage, expectation) {
	var input []string
	expected := expectation{}
	for key, value := range gjson.ParseBytes(record).ForEach {
		match := expectedColumn.FindStringSubmatch(key.Str)
		if match == nil && slices.Contains(alsoExpected, key.Str) {
			match = []string{key.Str, key.Str}
		}
		switch {
		case match == nil:
			input = append(input, key.Raw+":"+value.Raw)
		case value.Type == gjson.String && strings.TrimSpace(value.Str) == "":
		case match[1] != "":
			expected[match[1]] = expectedValue{value, isRow}
		case !expected.addObject(value.String()):
			expected[answerField] = expectedValue{value, isRow}
		}
	}
	return json.RawMessage("{" + strings.Join(input, ",") + "}"), expected
}

// checkInput refuses a column that may as well hold answers as be a part of the case, unless it is allowed.
func checkInput(input json.RawMessage, allowed []string) error {
	for key, value := range gjson.ParseBytes(input).ForEach {
		if mentionsExpected(key, value) && !slices.Contains(allowed, key.Str) {
			return fmt.Errorf("the column %q may hold expected answers, and the agents would see it: if it does, give each a column expected.FIELD; if not, add %s",
				key.Str, display.Command("--input", key.Str))
		}
	}
	return nil
}

// mentionsExpected looks at a field's name, and at those of the fields inside it.
func mentionsExpected(key, value gjson.Result) bool {
	if value.Type == gjson.JSON {
		for key, value := range value.ForEach {
			if mentionsExpected(key, value) {
				return true
			}
		}
	}
	return strings.Contains(strings.ReplaceAll(strings.ToLower(key.Str), "unexpected", ""), "expected")
}

func (s caseSet) upload(ctx context.Context, c *client.Client, t *command.Terminal) error {
	fileIDs, err := launch.Upload(ctx, c, t, s.documents)
	for i, fileID := range fileIDs {
		s.items[i].FileID = fileID
	}
	return err
}

func (s caseSet) addTo(ctx context.Context, c *client.Client, draftID string) error {
	for items := s.items; len(items) > 0; {
		n := 0
		for size := 0; n < min(len(items), itemsAtOnce) && size < itemBytesAtOnce; n++ {
			size += len(items[n].Input) + len(items[n].Expected)
		}
		if _, err := c.AddBatchItems(ctx, draftID, items[:n]); err != nil {
			return command.BlameFlag(err, map[string]string{"items": "CASES"})
		}
		items = items[n:]
	}
	return nil
}
