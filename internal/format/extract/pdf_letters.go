package extract

import (
	"math"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/cadre/cadre/internal/format/layout"
	"github.com/cadre/cadre/internal/format/markup"
)

const (
	// lineEndHyphen is what PDFium makes of a hyphen that ends a line.
	lineEndHyphen = 2
	// maxSlope is how far, in quarter turns, text may be from level or plumb.
	maxSlope = 0.1
)

// letterShape is a character as it lies on the page.
type letterShape struct {
	layout.Glyph
	box layout.Box
	// x and y are a point of its baseline.
	x, y float64
	turn turn
	font string
	// object draws it. It is "" unless it was asked for, and for a hyphen that PDFium adds.
	object           references.FPDF_PAGEOBJECT
	inkless, covered bool
}

// baseline is the height at which it stands, once the page is turned.
func (l letterShape) baseline(t turn) float64 {
	return t.upright(layout.Box{Left: l.x, Top: l.y, Right: l.x, Bottom: l.y}).Top
}

// textPage is PDFium's characters of a page. It keeps its first failure in err.
type textPage struct {
	pdf
	page references.FPDF_TEXTPAGE
	err  error
}

// letters returns a page's characters, without its spaces, in the order of drawing. Their objects and ink are dear to ask for.
func (p pdf) letters(page requests.Page, withInk bool) (letters []letterShape, err error) {
	loaded, err := p.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return nil, err
	}
	defer p.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) //nolint:errcheck // the instance is closed soon
	count, err := p.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return nil, err
	}
	t := textPage{pdf: p, page: loaded.TextPage}
	var last letterShape
	spacing, lastIndex := layout.Joined, 0
	for i := 0; i < count.Count && t.err == nil; i++ {
		code, at := t.code(i), i
		if utf16.IsSurrogate(code) && i+1 < count.Count {
			i++
			code = utf16.DecodeRune(code, t.code(i))
		}
		switch {
		case code == '\r' || code == '\n':
			spacing = max(spacing, layout.Moved)
			continue
		case unicode.IsSpace(code):
			spacing = max(spacing, t.spacing(i))
			continue
		case code == lineEndHyphen || code == '\uFFFE' || code == '\u00AD':
			code = '-'
		case unicode.IsControl(code):
			code = unicode.ReplacementChar
		}
		l := t.shape(at, last)
		l.Text, l.Spacing = string(code), spacing
		if withInk {
			l.object = optional(t.FPDFText_GetTextObject(&requests.FPDFText_GetTextObject{TextPage: t.page, Index: at})).TextObject
			l.inkless = l.object != "" && t.isInkless(l.object, &t.err)
		}
		if gap := max(l.box.Left-last.box.Right, last.box.Top-l.box.Bottom, l.box.Top-last.box.Bottom) / l.Size; len(letters) > 0 && gap > 0.05 && (spacing != layout.Typed || gap > 0.7) {
			l.Apart = t.start(at) != t.start(lastIndex)
		}
		letters, last, lastIndex, spacing = append(letters, l), l, at, layout.Joined
	}
	return letters, t.err
}

// check keeps the error of a call to PDFium in failure, and returns an empty answer in that case.
func check[T any](answer *T, err error) func(failure *error) T {
	return func(failure *error) (value T) {
		if err == nil {
			return *answer
		}
		if *failure == nil {
			*failure = err
		}
		return value
	}
}

func (t *textPage) code(i int) rune {
	return rune(check(t.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: t.page, Index: i}))(&t.err).Unicode)
}

func (t *textPage) spacing(i int) layout.Spacing {
	if check(t.FPDFText_IsGenerated(&requests.FPDFText_IsGenerated{TextPage: t.page, Index: i}))(&t.err).IsGenerated {
		return layout.Guessed
	}
	return layout.Typed
}

// start is where the command that draws a character begins, which tells it from others.
func (t *textPage) start(i int) [2]float32 {
	m := check(t.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: t.page, Index: i}))(&t.err).Matrix
	return [2]float32{m.E, m.F}
}

// shape places a character. Calls to PDFium are dear, so one that is level with the last takes its type.
func (t *textPage) shape(i int, last letterShape) letterShape {
	r := check(t.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.page, Index: i}))(&t.err).Rect
	l := letterShape{box: boxOf(r.Left, r.Bottom, r.Right, r.Top)}
	if last.Size > 0 && last.turn == 0 && l.box.Top == last.box.Top && l.box.Bottom == last.box.Bottom {
		l.x, l.y, l.Size, l.font = l.box.Left, last.y, last.Size, last.font
		return l
	}
	origin := check(t.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: t.page, Index: i}))(&t.err)
	m := check(t.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: t.page, Index: i}))(&t.err).Matrix
	size := check(t.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: t.page, Index: i}))(&t.err).FontSize
	a, b := math.Copysign(1, size)*float64(m.A), math.Copysign(1, size)*float64(m.B)
	l.x, l.y, l.Size = origin.X, -origin.Y, math.Abs(size*float64(m.A*m.D-m.B*m.C))/math.Hypot(a, b)
	turns := math.Atan2(b, a) / (math.Pi / 2)
	if l.turn = turn(int(math.Round(turns)) & 3); math.Abs(turns-math.Round(turns)) > maxSlope {
		l.turn = slanted
	}
	if height := l.turn.upright(l.box).Height(); !(l.Size > height/4) { // a Type 3 font has a scale of its own
		l.Size = max(height, insertSize)
	}
	if font, err := t.FPDFText_GetFontInfo(&requests.FPDFText_GetFontInfo{TextPage: t.page, Index: i}); err == nil { // some have no name
		l.font = font.FontName
	}
	if marks := markup.SymbolsOf(l.font); marks['a'] == "α" && !markup.IsPrivate(t.code(i)) { // PDFium decodes the standard Symbol font
		l.font = ""
	}
	return l
}

// isGarbled reports whether much of a text is glyph numbers instead of letters.
func isGarbled(letters []letterShape) bool {
	bad := 0
	for _, l := range letters {
		if code := []rune(l.Text)[0]; code == unicode.ReplacementChar || unicode.Is(unicode.Co, code) && markup.SymbolsOf(l.font) == nil {
			bad++
		}
	}
	return bad*4 > len(letters)
}
