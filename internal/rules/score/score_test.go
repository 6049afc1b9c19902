package score

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestAnExpectedValueIsReadAsTheAnswersType(t *testing.T) {
	for _, c := range []struct {
		want, got string
		match     bool
	}{
		{`"1,200"`, `1200.0`, true}, {`"1,2"`, `12`, false}, {`"0,125"`, `125`, false}, {`12`, `12.5`, false},
		{`9007199254740993`, `9007199254740992`, false}, {`"007"`, `"7"`, false}, {`7`, `"7"`, true},
		{`" Acme  GmbH"`, `"ACME gmbh"`, true}, {`"café"`, `"cafe\u0301"`, true}, {`"Acme"`, `"Acme Ltd"`, false},
		{`"TRUE"`, `true`, true}, {`"no"`, `false`, true}, {`true`, `false`, false},
		{`null`, `null`, true}, {`"null"`, `null`, true}, {`null`, `0`, false}, {`0`, `null`, false}, {`null`, `"<nil>"`, false},
		{`"a\nb"`, `["b","a"]`, true}, {`"[1, 2]"`, `[2,1]`, true}, {`["a","a"]`, `["a","b"]`, false}, {`["a"]`, `["a","b"]`, false},
		{`"1200,50"`, `1200.5`, true}, {`"1.200,50"`, `1200.5`, true}, {`"$1,200.50"`, `1200.5`, true}, {`"1.50\n2"`, `[2,1.5]`, true},
		{`"1,200.50"`, `"1200.50"`, true}, {`1200.50`, `"$1,200.5"`, true}, {`"$5"`, `"€5"`, false}, {`"1,250"`, `"1250"`, false},
		{`"02134"`, `2134`, false}, {`2134`, `"02134"`, false}, {`"1.10"`, `1.1`, false}, {`"1.10"`, `"1.1"`, false}, {`"1.5"`, `1.50`, true},
		{`"DE89 3704 0044"`, `"de8937040044"`, true}, {`"n/a"`, `0`, false}, {`5`, `[5]`, true}, {`5`, `[5,6]`, false},
		{`{"a":1}`, `{"a":1,"b":2}`, true}, {`{"a":1}`, `{"b":1}`, false}, {`"x"`, `{}`, false},
	} {
		if why := Mismatch([]byte(`{"f":`+c.want+`}`), []byte(`{"f":`+c.got+`,"other":1}`)); (why == "") != c.match {
			t.Errorf("expected %s, answered %s: %q", c.want, c.got, why)
		}
	}
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]json.Number{
		"12": "12", "+0.50": "0.50", "0,125": "0.125", "1e3": "1e3", "1.200.300": "1200300", "1,200,300.5": "1200300.5", "12,34,567": "1234567",
		"1\u00a0200,50\u00a0€": "1200.50", "CHF 1’200.50": "1200.50", "-$5": "-5", "$-5": "-5", "−5": "-5", "($1,200.50)": "-1200.50",
		"1,250": "", "1.250": "", "02134": "", "(1)": "", "12%": "", "1.2.3": "", "1,2,3": "", "INV 12": "", "$": "", "": "",
	} {
		if got := ReadSure(text); got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func TestTheStatisticsHaveTheirTextbookValues(t *testing.T) {
	low, high := Interval(0.8, 10)
	none, most := Interval(0, 10)
	got := fmt.Sprintf("%.4f", []float64{low, high, none, most, SignTest(0, 0), SignTest(0, 5), SignTest(7, 0), SignTest(2, 8), SignTest(5000, 5000)})
	if want := "[0.4902 0.9433 0.0000 0.2775 1.0000 0.0625 0.0156 0.1094 1.0000]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
