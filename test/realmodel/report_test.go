//go:build realmodel

package realmodel_test

import (
	"fmt"
	"io"
)

const (
	source   = "must_share_source"
	notices  = "must_keep_notices"
	patents  = "grants_patents"
	warranty = "disclaims_warranty"
)

// answerKey is model-labelled. It holds only what each file itself settles:
// LGPL-3 leaves the rest to GPL-3, which its reader is not given.
var answerKey = map[string]map[string]bool{
	"Apache-2.0": {source: false, notices: true, patents: true, warranty: true},
	"Artistic":   {source: false, notices: true, patents: false, warranty: true},
	"BSD":        {source: false, notices: true, patents: false, warranty: true},
	"CC0-1.0":    {source: false, notices: false, patents: false, warranty: true},
	"GPL-1":      {source: true, notices: true, patents: false, warranty: true},
	"GPL-2":      {source: true, notices: true, patents: false, warranty: true},
	"LGPL-3":     {source: true},
	"MPL-2.0":    {source: true, notices: true, patents: true, warranty: true},
}

// reading is one reader's valid result.
type reading struct {
	licence string
	calls   int64
	fields  map[string]any
}

// report prints the readings and scores them. A wrong fact is the model's
// fault and not Cadre's, so it fails nothing.
func report(w io.Writer, readings []reading, asked int) {
	var firstCall, scored, right, trueInKey int
	for _, r := range readings {
		if r.calls == 1 {
			firstCall++
		}
		fmt.Fprintf(w, "\n%s, at call %d\n  name: %q\n  summary: %q\n", r.licence, r.calls, r.fields["name"], r.fields["summary"])
		for _, fact := range []string{source, notices, patents, warranty} {
			verdict := "not scored"
			if want, settled := answerKey[r.licence][fact]; settled {
				scored++
				if want {
					trueInKey++
				}
				verdict = "WRONG"
				if r.fields[fact] == want {
					right++
					verdict = "right"
				}
			}
			fmt.Fprintf(w, "  %s: %v (%s)\n", fact, r.fields[fact], verdict)
		}
	}
	fmt.Fprintf(w, "\nValid results: %d of %d, %d at the first call\n", len(readings), asked, firstCall)
	fmt.Fprintf(w, "Facts that match the model-labelled key: %d of %d; always saying true would match %d\n", right, scored, trueInKey)
}
