package extract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/format/extract"
)

// stamped makes a PDF of one page, 600 by 800, with a stamp over a drawing. That can use
// the image /Im, the form /Inner, which is the image at 60 by 80, and /Outer, which doubles /Inner.
func stamped(drawing string) []byte {
	const resources = "/Resources<</Font<</F 5 0 R>>/XObject<</Im 6 0 R/Inner 7 0 R/Outer 8 0 R>>>>"
	stream := func(entries, content string) string {
		return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(content), content)
	}
	file := []byte("%PDF-1.4\n")
	for i, object := range []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		"<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R" + resources + ">>",
		stream("", "q "+drawing+" Q BT /F 12 Tf 20 20 Td (Received) Tj ET"),
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
		stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
		stream("/Subtype/Form/BBox[0 0 60 80]"+resources, "60 0 0 80 0 0 cm /Im Do"),
		stream("/Subtype/Form/BBox[0 0 60 80]/Matrix[2 0 0 2 0 0]"+resources, "/Inner Do"),
	} {
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return append(file, "trailer\n<</Root 1 0 R>>\n%%EOF\n"...)
}

func TestAStampedScanIsKnownHoweverItsPictureIsStored(t *testing.T) {
	pool := newPool(t, extract.DefaultLimits)
	for drawing, want := range map[string]api.FileProblem{
		"10 0 0 10 0 0 cm /Inner Do":                                        api.FileScanned,
		"5 0 0 5 0 0 cm /Outer Do":                                          api.FileScanned,
		"0 800 -600 0 600 0 cm /Im Do":                                      api.FileScanned,
		"600 0 0 100 0 0 cm " + strings.Repeat("/Im Do 1 0 0 1 0 1 cm ", 8): api.FileScanned,
		"/Outer Do /Inner Do":                                               "", // logos
		"3 0 0 3 0 0 cm /Outer Do":                                          "",
	} {
		if got := read(t, pool, "a.pdf", stamped(drawing)); got.Problem != want || want == "" && (!strings.Contains(got.Text, "Received") || !strings.Contains(got.Text, "[Picture]")) {
			t.Errorf("%s: %+v", drawing, got)
		}
	}
}

func TestASmallPictureCoversTextAndAScanDoesNot(t *testing.T) {
	pool := newPool(t, extract.DefaultLimits)
	for picture, hidden := range map[string]bool{
		"25 0 0 12 69 697 cm /Im Do":                                          true,
		"300 0 0 400 0 400 cm /Im Do":                                         false,
		"300 0 0 14 0 400 cm " + strings.Repeat("/Im Do 1 0 0 1 0 1 cm ", 28): false,
	} {
		got := read(t, pool, "a.pdf", stamped(at(50, 700, "Fee 1200")+picture)).Text
		if !strings.Contains(got, "1200") || strings.Contains(got, "[hidden: 1200]") != hidden {
			t.Errorf("%s: %s", picture, got)
		}
	}
}

func TestWhatAWordFileShowsOutsideItsTextIsReadOrNoted(t *testing.T) {
	pool := newPool(t, extract.DefaultLimits)
	for _, c := range []struct{ body, text, note string }{
		{`<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>`, "☑", ""},
		{`<w:checkBox><w:default w:val="1"/></w:checkBox>`, "☑", ""},
		{`<w:checkBox><w:default w:val="1"/><w:checked w:val="false"/></w:checkBox>`, "☐", ""},
		{`<w:checkBox><w:sizeAuto/></w:checkBox>`, "☐", ""},
		{`<w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/><w:listEntry w:val="Yes"/></w:ddList>`, "Yes", ""},
		{`<w:sym w:font="Wingdings" w:char="F0FE"/><w:sym w:font="Wingdings 2" w:char="00A3"/>`, "☑☐", ""},
		{`<w:sym w:font="Symbol" w:char="F0A3"/><w:symEx w:font="Segoe UI Emoji" w:char="2705"/>`, "≤✅", ""},
		{`<w:sym w:font="Wingdings" w:char="0041"/>`, "[symbol Wingdings 0041]", "some symbols are given only by font and code (1)"},
		{`<w:altChunk/>`, "[A file is inserted here, and could not be read.]", "files that were inserted into it could not be read (1)"},
	} {
		got := read(t, pool, "a.docx", pack(t, "document", "<w:p><w:t>Renews: </w:t>"+c.body+"</w:p>"))
		if note, _, _ := strings.Cut(got.Note, ";"); got.Text != "Renews: "+c.text || note != c.note {
			t.Errorf("%s: %+v", c.body, got)
		}
	}
}
