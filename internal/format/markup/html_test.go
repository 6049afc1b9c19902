package markup_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/format/markup"
)

func TestAPageKeepsWhatABrowserShows(t *testing.T) {
	for source, want := range map[string]string{
		"<table><tr><td><ul><li>a<li>b</ul><td>12<td><p>4<p>5</table>":                                  "| - a<br>- b | 12 | 4<br>5 |",
		"<table><tr><td>a<td><table><tr><td>1<td>2</table><td>3</table>":                                "| a | <table><tr><td>1</td><td>2</td></tr></table> | 3 |",
		"<table><caption>Fees</caption><tfoot><tr><td>x<td>9<tbody><tr><td rowspan=5>a|b<td>1<tr><td>2": "Fees\n\n| a\\|b | 1 |\n| [merged ↑] | 2 |\n| x | 9 |",
		"<table><tr><td><td><h1>News</h1><table><tr><td>1<td>2</table><td></table>":                     "# News\n\n| 1 | 2 |",
		"<table><tr><td>a<td><td><tr><td>b<td><td>7</table>":                                            "| a |  |  |\n| b |  | 7 |",
		"<table><tr><td colspan=3>Fees<tr><td><td><td>7</table>":                                        "Fees\n\n7",
		`<style>.price[data-strike="true"], p [class*='was price'] {text-decoration: line-through}</style>` +
			`<p><span class=price data-strike=true>12</span> <span class=price data-strike=false>9</span> <span class="a was price">7</span>`: "~~12~~ 9 ~~7~~",
		"<table><tr style='text-decoration: line-through'><td>12<td>450</table>":                          "| ~~12~~ | ~~450~~ |",
		"<div role=table><div role=row><i role=cell></i><b role=cell>7</b><u role=cell>8</u></div></div>": "|  | 7 | 8 |",
		"<table><tr><td>a<td>b<tr><form><td>c<td>7</table>":                                               "| a | b |\n| c | 7 |",
		"<code><table><tr><td>12<td>450</table></code>":                                                   "`12 450`",
		"<dl><dt>12<dd>450</dl>": "12\n\n450",
		"<div role=table><div role=rowgroup><div role=row><p role=cell>1<p role=cell>2</div><div>3</div></div></div>":                      "1\n\n2\n\n3",
		"<div style=display:flex><span>12</span><span>450</span></div>":                                                                    "12 450",
		"<style>p .c1{vertical-align:super} li .c1{display:none} @media print{.c1{display:none}}</style><p>10<span class='c1 c2'>6</span>": "10^{6}",
		"<span hidden>001</span>7 <del>3<b>0</b></del><ins>60</ins>":                                                                       "[hidden: 001]7 ~~3**0**~~60",
		"<select><option>No<option selected>Yes</select><textarea>Late</textarea><input type=radio><input type=hidden value=x>":            "Yes Late ☐",
		"<ol type=i start=4><li>Fees<li value=9>Term</ol>":                                                                                 "- iv. Fees\n- ix. Term",
		"<svg><text>12<tspan x=0>450</tspan></text><g><text>Clerk</text></g></svg>":                                                        "[Diagram: 12 450; Clerk]",
		"<math><msqrt><msup><mn>2</mn><mn>3</mn></msup></msqrt><annotation>x</annotation></math>":                                          `\sqrt{2^{3}}`,
	} {
		if got, err := markup.HTML(source, &url.URL{}); got != (markup.Page{Text: want}) || err != nil {
			t.Errorf("%s: want %q, got %+v, %v", source, want, got, err)
		}
	}
}

func TestAPageKeepsWhatOnlyItsStylesShow(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{`$19<span style="font-size:60%;position:relative;top:-.5em">99</span>`, "$19^{99}"},
		{`$24<small style="font-size:.6em;vertical-align:top">50</small>`, "$24^{50}"},
		{`CO<span style="font-size:8pt;vertical-align:-2pt">2</span>`, "CO_{2}"},
		{`1<span style="font-size:9pt;vertical-align:0;margin:0 auto">2</span>`, "12"},
		{`12<span style="margin-left:2em">450</span>`, "12 450"},
		{`<span style="visibility:hidden">9</span>1`, "[hidden: 9]1"},
		{`<style>.loss::before{content:"\2212"} .loss:after{content:' EUR'} b:after{content:"\f00c"}</style><span class=loss>55</span><b></b>`, "−55 EUR"},
		{`<font face=Wingdings>þ</font> 5<span style="font-family:Symbol"><span>m</span></span>g`, "☑ 5μg"},
		{`<span role=checkbox aria-checked=true></span>Insured`, "☑ Insured"},
		{`<style>tr::before{content:"."}</style><table><tr><td>1<td>2</table>`, "| 1 | 2 |"},
		{`<details><summary>12</summary>450</details>`, "12 450"},
		{`<s>30<br>45</s>60`, "~~30~~  \n~~45~~60"},
		{`<table><tr><td>Item<td>Net<tr><td>a<td hidden>9<td>3</table>`, "| Item | Net |\n| a [hidden: 9] | 3 |"},
		{`<table><tr><td>a<td><i class="fa-check"></i><td><svg><title>No</title></svg><td></table>`, "| a | [Picture: fa-check] | [Picture: No] |  |"},
	} {
		if got, err := markup.HTML(c.source, &url.URL{}); got != (markup.Page{Text: c.want}) || err != nil {
			t.Errorf("%s: want %q, got %+v, %v", c.source, c.want, got, err)
		}
	}
}

func TestWhatAPageOnlyPointsToIsMarkedAndCounted(t *testing.T) {
	got, err := markup.HTML(`<iframe src="terms.pdf"></iframe><img width=600 height=400 alt=Prices src="data:image/png;base64,AAAA">`, &url.URL{})
	if want := (markup.Page{Text: "[Embedded content could not be read: terms.pdf] [Picture: Prices]", Pictures: 1, Frames: 1}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAVastTableIsRefused(t *testing.T) {
	if _, err := markup.HTML("<table><tr>"+strings.Repeat("<td colspan=1000 rowspan=0>a", 50)+strings.Repeat("<tr>", 5000), &url.URL{}); err == nil {
		t.Error("a table of 250 million cells was read")
	}
}
