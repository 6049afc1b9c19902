package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/format/sheet"
)

// shownCases is how many cases of a list are printed. --json and --out have more.
const shownCases = 20

func describeEval(screen *display.Screen, e api.Eval) {
	table := display.Table{Columns: []display.Column{
		{Title: "VARIANT", Shrinks: true}, {Title: "PASSED", Right: true}, {Title: "RATE", Right: true}, {Title: "95% INTERVAL", Right: true},
		{Title: "COST", Right: true, Optional: true}, {Title: "EACH PASS", Right: true}, {Title: "TIME", Right: true},
	}}
	var best api.EvalVariant
	for _, v := range e.Variants {
		perPass := "-"
		if v.CostPerPassMicroUSD != nil {
			perPass = display.Cost(*v.CostPerPassMicroUSD)
		}
		table.Add(display.Plain, v.Name, fmt.Sprintf("%d/%d", v.Passed, v.Trials), percent(v.PassRate), percent(v.PassRateLow)+" to "+percent(v.PassRateHigh),
			display.Cost(v.ConsumedMicroUSD), perPass, (time.Duration(v.MedianMS) * time.Millisecond).Round(100*time.Millisecond).String())
		if v.Best {
			best = v
		}
	}
	screen.Raw("\n")
	screen.Table(table)
	screen.Raw("\n")
	for _, v := range e.Variants {
		if v.Unfinished > 0 {
			screen.Prose(display.Yellow, fmt.Sprintf("%s has %s still to go.", v.Name, display.Count(v.Unfinished, "trial")))
		}
		if v.Unreadable > 0 {
			screen.Prose(display.Yellow, fmt.Sprintf("%s's figures lack %s, whose documents it cannot read.", v.Name, display.Count(v.Unreadable, "trial")))
		}
		if !v.Best && v.Trials > 0 {
			screen.Prose(display.Plain, compareWith(best, v))
		}
	}
	describeCases(screen, e, e.Differences, "They differ on "+display.Count(len(e.Differences), "case"))
	noun := "case"
	if len(e.Differences) > 0 {
		noun = "other case"
	}
	describeCases(screen, e, e.Failures, display.Count(len(e.Failures), noun)+" failed")
}

// percent keeps 0% and 100% for none and all.
func percent(rate float64) string {
	const slack = 1e-9 // of an interval's ends
	if rate > slack && rate < 1-slack {
		rate = min(max(rate, 0.01), 0.99)
	}
	return fmt.Sprintf("%.0f%%", 100*rate)
}

// compareWith says whether the best variant is better than another, and which is cheaper.
func compareWith(best, v api.EvalVariant) string {
	split := fmt.Sprintf("%s did better on %s, and %s on %d (p = %.2g).", best.Name, display.Count(v.Losses, "case"), v.Name, v.Wins, v.PValue)
	quality := fmt.Sprintf("%s is better than %s: %s", best.Name, v.Name, split)
	switch {
	case v.Wins+v.Losses == 0:
		quality = fmt.Sprintf("%s and %s did equally well on every case, so any difference is within noise.", best.Name, v.Name)
	case v.WithinNoise:
		quality = fmt.Sprintf("The difference between %s and %s is within noise: %s", best.Name, v.Name, split)
	case v.Wins > v.Losses: // the rates are of different cases, or of repeats
		quality = fmt.Sprintf("%s has the higher rate, but %s is better case by case: %s", best.Name, v.Name, split)
	}
	if a, b := best.CostPerPassMicroUSD, v.CostPerPassMicroUSD; a != nil && b != nil && *a > 0 && *b > 0 {
		ratio, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", float64(*b)/float64(*a)), 64) // to two figures
		if ratio == 1 {
			return quality + " A pass costs about the same with both."
		}
		return quality + fmt.Sprintf(" A pass costs %s times as much with %s.", strconv.FormatFloat(ratio, 'f', -1, 64), v.Name)
	}
	return quality
}

func describeCases(screen *display.Screen, e api.Eval, cases []api.EvalDifference, title string) {
	if len(cases) == 0 {
		return
	}
	screen.Line(display.Bold, "\n"+title)
	for _, d := range cases[:min(len(cases), shownCases)] {
		screen.Line(display.Plain, text.Line(d.Item+" "+string(d.Input), 100))
		for i, result := range d.Results {
			line := fmt.Sprintf("  %s: %d/%d", e.Variants[i].Name, result.Passed, result.Trials)
			screen.Line(display.Faint, strings.TrimSuffix(line+", "+text.Line(result.Why, 120), ", "))
		}
	}
	if more := len(cases) - shownCases; more > 0 {
		screen.Linef(display.Faint, "… and %d more, which --json lists.", more)
	}
}

func checkEvalOut(path string) error {
	if _, isTable := sheet.Formats[formatOf(path)]; path != "" && !isTable && formatOf(path) != "json" {
		return command.Usagef("--out %s: end its name in .csv, .xlsx, .jsonl or .json", path)
	}
	return checkWritable("--out", path)
}

var evalColumns = []sheet.Column{
	{Name: "variant"}, {Name: "passed", Kind: sheet.Number}, {Name: "trials", Kind: sheet.Number}, {Name: "unfinished", Kind: sheet.Number},
	{Name: "pass_rate", Kind: sheet.Number}, {Name: "pass_rate_low", Kind: sheet.Number}, {Name: "pass_rate_high", Kind: sheet.Number},
	{Name: "cost_usd", Kind: sheet.Number}, {Name: "cost_per_pass_usd", Kind: sheet.Number}, {Name: "median_seconds", Kind: sheet.Number},
	{Name: "best", Kind: sheet.Boolean}, {Name: "within_noise", Kind: sheet.Boolean}, {Name: "run_id"}, {Name: "unreadable", Kind: sheet.Number},
}

func evalCells(v api.EvalVariant) []string {
	rate := func(value float64) string { return strconv.FormatFloat(value, 'f', 4, 64) }
	perPass := ""
	if v.CostPerPassMicroUSD != nil {
		perPass = display.Cost(*v.CostPerPassMicroUSD)[1:]
	}
	return []string{
		v.Name, strconv.Itoa(v.Passed), strconv.Itoa(v.Trials), strconv.Itoa(v.Unfinished), rate(v.PassRate), rate(v.PassRateLow), rate(v.PassRateHigh),
		display.Cost(v.ConsumedMicroUSD)[1:], perPass, fmt.Sprint(float64(v.MedianMS) / 1000), strconv.FormatBool(v.Best), strconv.FormatBool(v.WithinNoise), v.RunID,
		strconv.Itoa(v.Unreadable),
	}
}

// writeEval writes a row for each variant, or as .json the whole eval.
func writeEval(e api.Eval, path string) error {
	if path == "" {
		return nil
	}
	return replaceFile(path, func(out io.Writer) (err error) {
		switch formatOf(path) {
		case "json":
			return writeIndented(out, e)
		case api.ExportJSONL:
			for _, v := range e.Variants {
				err = cmp.Or(err, json.NewEncoder(out).Encode(v))
			}
			return err
		}
		return sheet.Formats[formatOf(path)].Write(out, evalColumns, func(yield func(api.BatchRow, error) bool) {
			for _, v := range e.Variants {
				if !yield(api.BatchRow{Cells: evalCells(v)}, nil) {
					return
				}
			}
		})
	})
}

func writeIndented(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return encoder.Encode(value)
}
