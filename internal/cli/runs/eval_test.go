package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
)

// settled returns the expected fields of some records, or why they are refused.
func settled(isTable, semicolons bool, schema string, records ...string) string {
	cases := caseSet{items: make([]api.BatchItem, len(records)), semicolons: semicolons}
	for _, record := range records {
		_, expected := splitCase([]byte(record), nil, isTable)
		cases.expected = append(cases.expected, expected)
	}
	if err := cases.settle([]json.RawMessage{[]byte(schema)}); err != nil {
		return err.Error()
	}
	var all []string
	for _, item := range cases.items {
		all = append(all, string(item.Expected))
	}
	return strings.Join(all, " ")
}

func TestAColumnIsReadAsAWhole(t *testing.T) {
	for _, c := range []struct{ format, declared, cells, want string }{
		{",", "", `1200,50|1.200,50|$1,200.50|12`, `1200.50 1200.50 1200.50 12`},
		{",", "", `1,250|3.142`, `1250 3.142`},
		{";", "", `1,250|1.250|0,5`, `1.250 1250 0.5`},
		{";", "", `1,250|0.5`, `1250 0.5`},
		{";", "", `1,250|7`, `case 1 expects f to be "1,250", which may be 1.250 or 1250: write it as 1250, or as 1.2500`},
		{",", "", `1.250|0,5|0.5`, `case 1 expects f to be "1.250", which may be 1.250 or 1250: write it as 1250, or as 1.2500`},
		{",", "", `1,200.50|n/a`, `1200.50 "n/a"`},
		{",", "", `["a","b"]|{"a":1}|TRUE|null|[sic]`, `["a","b"] {"a":1} true null "[sic]"`},
		{",", "", `10001|02134`, `"10001" "02134"`},
		{",", "", `1.10|1.2.3`, `"1.10" "1.2.3"`},
		{",", `{"type":"string"}`, `1.10|true`, `"1.10" "true"`},
		{",", `{"type":["integer","null"]}`, `12%`, `case 1 expects f to be "12%", which no number can equal: write it as a plain number, or make the field a string in the answer's schema`},
		{"jsonl", "", `02134|1.10|true`, `"02134" "1.10" "true"`},
		{"jsonl", `{"anyOf":[{"type":"number"},{"type":"null"}]}`, `12.50`, `12.50`},
	} {
		var records []string
		for cell := range strings.SplitSeq(c.cells, "|") {
			record, _ := json.Marshal(map[string]string{"expected.f": cell})
			records = append(records, string(record))
		}
		got := settled(c.format != "jsonl", c.format == ";", `{"properties":{"f":`+cmp.Or(c.declared, "{}")+`}}`, records...)
		if got = strings.TrimSuffix(strings.TrimPrefix(strings.ReplaceAll(got, `} {"f":`, " "), `{"f":`), "}"); got != c.want {
			t.Errorf("%s in a %s file: got %s, want %s", c.cells, c.format, got, c.want)
		}
	}
	if got := settled(true, true, "", `{"expected.a":"1,250","expected.b":"0,5"}`); got != `{"a":1.250,"b":0.5}` {
		t.Errorf("another column's decimal comma: got %s", got)
	}
}

func TestAColumnThatMayHoldAnswersIsRefused(t *testing.T) {
	for name, refused := range map[string]bool{
		"expected-tax": true, "ExpectedShip": true, "vat (expected)": true, "__expected": true, "expected delivery": true, "expected_total": true,
		"Expected.total": false, "expected": false, "unexpected costs": false,
	} {
		input, _ := splitCase([]byte(`{"`+name+`":"1"}`), nil, true)
		if err := checkInput(input, nil); (err != nil) != refused || checkInput(input, []string{name}) != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if checkInput([]byte(`{"case":[{"expected":1}]}`), nil) == nil {
		t.Error("a field inside another was accepted")
	}
}

func TestOnlyWhatItMadeOfACaseIsAVariantsFault(t *testing.T) {
	for code, own := range map[model.Failure]bool{
		model.Unreachable: false, model.RateLimited: false, model.ServerFault: false, model.StreamCut: false, model.StreamIdle: false, model.Denied: false,
		model.UnknownModel: false, model.PromptCut: false, model.BadRequest: false, model.NotRecorded: false, model.Aborted: false,
		"start_failed": false, "grader_failed": false, "check_error": false,
		model.ContextOverflow: true, model.Filtered: true, "structured_output_missing": true, "output_truncated": true, "rounds_used": true,
	} {
		if isOwnFault(api.Session{StopCode: new(string(code))}) != own {
			t.Errorf("%s: want %t", code, own)
		}
	}
}

func TestEveryExpectedColumnCounts(t *testing.T) {
	for record, want := range map[string]string{
		`{"expected.a":"1","expected":"x"}`:     `{"a":"1","answer":"x"}`,
		`{"expected":"null","expected.a":"1"}`:  `{"a":"1","answer":"null"}`,
		`{"expected.a":"1","expected":{"b":2}}`: `{"a":"1","b":2}`,
		`{"expected":null}`:                     `{"answer":null}`,
	} {
		if got := settled(false, false, "", record); got != want {
			t.Errorf("%s expects %s, want %s", record, got, want)
		}
	}
}

func TestAComparisonSaysWhatItsFiguresShow(t *testing.T) {
	best := api.EvalVariant{Name: "one", CostPerPassMicroUSD: new(int64(10))}
	got := compareWith(best, api.EvalVariant{Name: "team", Wins: 6, PValue: 0.031, CostPerPassMicroUSD: new(int64(1234))})
	if !strings.Contains(got, "team is better case by case") || !strings.Contains(got, "120 times") {
		t.Error(got)
	}
	if got := compareWith(best, api.EvalVariant{CostPerPassMicroUSD: new(int64(10))}); !strings.Contains(got, "costs about the same") {
		t.Error(got)
	}
	if got := percent(0) + percent(0.001) + percent(0.999) + percent(1); got != "0%1%99%100%" {
		t.Error(got)
	}
}

func TestAWorkbooksNumberIsNotReadWithTheMarkOfItsTexts(t *testing.T) {
	for records, want := range map[string]string{
		`{"expected.kg":"1.125","expected.price":"12,50 €"}`: `{"kg":1.125,"price":12.50}`,
		`{"expected.kg":"1.125"}|{"expected.kg":"0,5"}`:      "may be 1.125 or 1125",
	} {
		cases := caseSet{workbook: true}
		for record := range strings.SplitSeq(records, "|") {
			_, expected := splitCase([]byte(record), nil, true)
			cases.items, cases.expected = append(cases.items, api.BatchItem{}), append(cases.expected, expected)
		}
		err := cases.settle(nil)
		if got := fmt.Sprint(string(cases.items[0].Expected), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", records, got, want)
		}
	}
}
