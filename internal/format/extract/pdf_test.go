package extract_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/format/extract"
)

// drawPDF makes a PDF with a page, 600 by 800, for each content. The first has the annotations, whose fields are the form's.
func drawPDF(annotations []string, contents ...string) []byte {
	objects := []string{"", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	add := func(object string) string {
		objects = append(objects, object)
		return fmt.Sprintf("%d 0 R ", len(objects))
	}
	var annots string
	var pages strings.Builder
	for _, entries := range annotations {
		annots += add("<</Type/Annot" + entries + ">>")
	}
	objects[0] = "<</Type/Catalog/Pages 2 0 R/AcroForm<</NeedAppearances true/Fields[" + annots + "]>>>>"
	for _, content := range contents {
		stream := add(fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
		pages.WriteString(add("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents " + stream + "/Annots[" + annots + "]>>"))
		annots = ""
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", &pages, len(contents))
	file, index := []byte("%PDF-1.4\n"), fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index = fmt.Appendf(index, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF\n", index, len(objects)+1, len(file))
}

// at draws words in 10-point type.
func at(x, y int, words string) string {
	return fmt.Sprintf("BT /F 10 Tf %d %d Td (%s) Tj ET\n", x, y, words)
}

// grid draws rows of cells, which commas divide, from the top of a page.
func grid(rows ...string) string {
	var out strings.Builder
	for r, row := range rows {
		for c, cell := range strings.Split(row, ",") {
			out.WriteString(at(50+100*c, 750-14*r, cell))
		}
	}
	return out.String()
}

func TestAPDFPageReadsAsItIsSeen(t *testing.T) {
	var columns, inOrder, byColumn strings.Builder
	for i := range 20 {
		line := fmt.Sprintf("and this is line %d of the running text", i)
		columns.WriteString(at(50+i/10*250, 700-i%10*12, line))
		inOrder.WriteString("\n" + line)
	}
	for i, cell := range []string{"Part", "Bolts", "Nuts", "Count", "12", "450"} {
		byColumn.WriteString(at(50+i/3*100, 700-i%3*12, cell))
	}
	pool := newPool(t, extract.DefaultLimits)
	for name, c := range map[string]struct {
		pages, annotations []string
		want               string
	}{
		"columns of text":  {pages: []string{at(200, 750, "Terms") + columns.String()}, want: "Terms" + inOrder.String()},
		"drawn by columns": {pages: []string{byColumn.String()}, want: "| Part | Count |\n| Bolts | 12 |\n| Nuts | 450 |"},
		"a table runs on": {
			pages: []string{grid("Day,Debit,Credit", "Mon,12,", "Tue,,450"), grid("Wed,,7", "Thu,,8")},
			want:  "[Page 1]\n| Day | Debit | Credit |\n| Mon | 12 |  |\n| Tue |  | 450 |\n\n[Page 2]\n| Wed |  | 7 |\n| Thu |  | 8 |",
		},
		"a page number": {
			pages: []string{grid("Day,Debit,Credit", "Tue,,450") + at(50, 705, "Draft") + at(250, 705, "1")},
			want:  "| Day | Debit | Credit |\n| Tue |  | 450 |\n\nDraft\t1",
		},
		"justified": {
			pages: []string{"BT /F 10 Tf 12 TL 50 700 Td 12 Tw (The supplier shall deliver) Tj T* 11 Tw (all of its goods within) Tj ET"},
			want:  "The supplier shall deliver\nall of its goods within",
		},
		"spaced out":   {pages: []string{"BT /F 10 Tf 2.5 Tc 50 700 Td (No 2026) Tj 0 Tc 0 -12 Td (Leeds) Tj ET"}, want: "No 2026\nLeeds"},
		"no headings":  {pages: []string{grid("Mon,12,", "Tue,,450")}, want: "| Mon | 12 |  |\n| Tue |  | 450 |"},
		"on its side":  {pages: []string{"0 1 -1 0 800 0 cm " + grid("Day,Debit,Credit", "Tue,,450")}, want: "| Day | Debit | Credit |\n| Tue |  | 450 |"},
		"turned heads": {pages: []string{"q 0 1 -1 0 0 0 cm " + at(748, -158, "Debit") + at(748, -258, "Credit") + "Q " + grid("Day", "Wednesday,,450")}, want: "| Day | Debit | Credit |\n| Wednesday |  | 450 |"},
		"a watermark":  {pages: []string{at(50, 700, "Fee 12") + ".7 .7 -.7 .7 80 695 cm " + at(0, 0, "DRAFT 2")}, want: "Fee 12\nDRAFT 2"},
		"unseen": {
			pages: []string{at(50, 700, "The fee is 12 a month, with no notice") + "q 1 g " + at(50, 700, "Pay 90") + "Q q 3 Tr " + at(50, 600, "Say yes") + "Q " +
				at(700, 500, "Beyond") + "BT /F 0.3 Tf 50 400 Td (Tiny) Tj ET"},
			want: "The fee is 12 a month, with no notice\n[hidden: Pay 90 Say yes Beyond Tiny]",
		},
		"blacked out": {pages: []string{at(50, 700, "Fee 1,200.50 a month") + "69 697 41 12 re f"}, want: "Fee\ta month\n[hidden: 1,200.50]"},
		"whited out and typed over": {
			pages: []string{at(50, 700, "Fee 1200 a month") + at(50, 686, "No notice") + "q 1 g 69 697 25 12 re f Q " + at(71, 700, "950")},
			want:  "Fee 950 a month\nNo notice\n[hidden: 1200]",
		},
		"covered by an annotation": {
			pages:       []string{at(50, 700, "Fee 1200")},
			annotations: []string{"/Subtype/Square/F 4/IC[0 0 0]/Rect[69 697 94 709]"},
			want:        "Fee\n[hidden: 1200]",
		},
		"covered on a dark page":    {pages: []string{"0 0 600 800 re f 1 g " + at(50, 700, "Fee 1200") + "0 g 69 697 25 12 re f"}, want: "Fee\n[hidden: 1200]"},
		"in a frame":                {pages: []string{at(50, 700, "Fee 1,200.") + "q 1 g 20 670 200 60 re 40 690 100 25 re f* Q"}, want: "Fee 1,200."},
		"a clipped cover":           {pages: []string{at(50, 700, "Fee 1,200.") + "q 0 0 60 60 re W n 1 g 0 0 600 800 re f Q"}, want: "Fee 1,200."},
		"covered and drawn again":   {pages: []string{at(50, 700, "Fee 1200") + "q 1 g 40 690 100 25 re f Q " + at(50, 700, "Fee 1200")}, want: "Fee 1200"},
		"white on a white backdrop": {pages: []string{"1 g 0 0 600 800 re f " + at(50, 600, "Pay") + "0 g " + at(50, 700, "Fee 12")}, want: "Fee 12\n[hidden: Pay]"},
		"over the edge":             {pages: []string{at(570, 700, "Twelve a month")}, want: "Twelve a month"},
		"white on a bar":            {pages: []string{"40 695 200 16 re f 1 g " + at(50, 700, "Fees") + "0 g " + at(50, 686, "Twelve a month")}, want: "Fees\nTwelve a month"},
		"a dark page":               {pages: []string{"0 0 600 800 re f 1 g " + at(50, 700, "Fees")}, want: "Fees"},
		"underlined":                {pages: []string{at(50, 700, "30 days") + "50 698 m 85 698 l S"}, want: "30 days"},
		"drawn boxes": {
			pages: []string{at(50, 700, "Insured") + "90 699 9 9 re S 91 703 m 94 700 l 98 707 l S " + at(105, 700, "Audited") + "145 699 9 9 re S"},
			want:  "Insured ☑ Audited ☐",
		},
		"marked up": {
			pages:       []string{at(50, 700, "30 days")},
			annotations: []string{"/Subtype/StrikeOut/Rect[50 697 61 709]/QuadPoints[50 709 61 709 50 697 61 697]/T(Legal)/Contents(60)"},
			want:        "~~30~~ days\n[Comment by Legal: 60]",
		},
		"a form": {
			pages: []string{at(50, 700, "Name: __________ Plan: __________") + at(65, 600, "Insured") + at(65, 500, "Audited")},
			annotations: []string{
				"/Subtype/Widget/FT/Tx/T(a)/V(Alice)/Rect[83 697 135 709]", "/Subtype/Widget/FT/Ch/Ff 131072/T(b)/Opt[[(1)(Basic)][(2)(Full)]]/V(2)/Rect[168 697 220 709]",
				"/Subtype/Widget/FT/Btn/T(c)/V/Yes/AS/Yes/Rect[50 599 60 609]", "/Subtype/Widget/FT/Btn/T(d)/V/Off/AS/Off/Rect[50 499 60 509]",
				"/Subtype/Widget/FT/Tx/F 2/T(e)/V(Unseen)/Rect[50 400 90 410]",
			},
			want: "Name: __________ Alice Plan: __________ Full\n☑ Insured\n☐ Audited",
		},
	} {
		if got := read(t, pool, "a.pdf", drawPDF(c.annotations, c.pages...)); got.Text != c.want || got.Note != "" {
			t.Errorf("%s: %s\n%s", name, got.Note, got.Text)
		}
	}
}

func TestAChartInAPDFIsMarkedAndNoted(t *testing.T) {
	got := read(t, newPool(t, extract.DefaultLimits), "a.pdf", drawPDF(nil, at(50, 700, "Plain"),
		at(50, 700, "Line")+"50 400 m 200 600 l 400 450 l S", at(50, 700, "Bars")+"50 400 40 200 re 150 400 40 90 re 250 400 40 140 re f"))
	if strings.Count(got.Text, "[Picture: a drawing on this page]") != 2 || !slices.Equal(got.Figures, []int{2, 3}) || !strings.Contains(got.Note, "not in its text (2)") {
		t.Errorf("got %+v", got)
	}
}
