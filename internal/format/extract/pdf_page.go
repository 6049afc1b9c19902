package extract

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/cadre/cadre/internal/format/layout"
	"github.com/cadre/cadre/internal/format/markup"
)

const (
	// stampLetters is the most text that a scanner or a signing service adds to a scan.
	stampLetters = 200
	// labelLetters is the most that turned text has which labels a column or an axis.
	labelLetters = 40
	// A picture with backdropLetters on it is a background, or a scan that OCR has read.
	backdropLetters = 20
	// insertSize is the size of type that a field or a mark is taken to have.
	insertSize = 10
	// minPicture is the side, in points, of the smallest picture that is marked.
	minPicture = 6
)

// pageReader reads the pages of a PDF, in order.
type pageReader struct {
	pdf
	// form is "" if the document has none.
	form         references.FPDF_FORMHANDLE
	layout       layout.Reader
	missed       omissions
	garbledPages int
}

type pageText struct {
	text string
	// scanned is set if the text is at most a stamp, and hasFigure if the page shows more than its text.
	scanned, hasFigure bool
}

// drawn is what is on a page. Its boxes have PDF's coordinates with y negated, so that Top is the least.
type drawn struct {
	area            float64
	letters, unseen []letterShape
	graphics
	// inserts are the values of fields and the like, and comments what is said about the page.
	inserts  []insert
	comments []string
}

type insert struct {
	text string
	layout.Box
}

func boxOf(left, bottom, right, top float32) layout.Box {
	return layout.Box{Left: float64(min(left, right)), Top: -float64(max(top, bottom)), Right: float64(max(left, right)), Bottom: -float64(min(top, bottom))}
}

func (r *pageReader) read(index int) (pageText, error) {
	var d drawn
	flattened := false
	content := func(page requests.Page) error {
		size, err := r.GetPageSize(&requests.GetPageSize{Page: page})
		if err != nil {
			return err
		}
		d.area = size.Width * size.Height
		if err := r.addGraphics(page, &d.graphics); err != nil {
			return err
		}
		overlaid, err := r.overlaidTexts(&d)
		if err != nil {
			return err
		}
		if d.letters, err = r.letters(page, d.hasInkless || len(overlaid) > 0); err != nil {
			return err
		}
		if err := r.markCovered(page, overlaid, d.letters); err != nil {
			return err
		}
		return r.takeUnseen(page, &d)
	}
	err := r.withPage(index, func(page requests.Page) (err error) {
		if flattened, err = r.addAnnotations(page, &d); err != nil || flattened {
			return err
		}
		return content(page)
	})
	if err == nil && flattened { // which shows from the next load on
		err = r.withPage(index, content)
	}
	if err != nil {
		return pageText{}, err
	}
	return r.word(d), nil
}

func (p pdf) withPage(index int, use func(requests.Page) error) error {
	loaded, err := p.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: p.document, Index: index})
	if err != nil {
		return err
	}
	err = use(requests.Page{ByReference: &loaded.Page})
	_, closeErr := p.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: loaded.Page})
	return errors.Join(err, closeErr)
}

func (r *pageReader) word(d drawn) (page pageText) {
	if isGarbled(d.letters) {
		r.garbledPages++
		return pageText{scanned: true}
	}
	for i, l := range d.letters {
		if d.letters[i].Text = r.missed.inFont(l.font, l.Text); l.Text == string(unicode.ReplacementChar) {
			r.missed[symbols]++
		}
	}
	covered := 0.0
	for _, image := range d.images {
		covered += image.Width() * image.Height()
	}
	page.scanned = len(d.letters) <= stampLetters && covered > d.area/2 || len(d.letters) == 0 && len(d.inserts) == 0 && d.objects > 0
	if !page.scanned {
		page.hasFigure = r.markFigures(&d)
		d.inserts = append(d.inserts, d.checkBoxes(d.letters, d.inserts)...)
	}
	if len(d.unseen) > 0 {
		var words []string
		for _, label := range labelsOf(d.unseen) {
			words = append(words, label.text)
		}
		d.comments = append(d.comments, markup.Style{Hidden: true}.Apply(strings.Join(words, " ")))
	}
	page.text = strings.TrimSpace(strings.Join(append(r.arrange(d), d.comments...), "\n"))
	return page
}

// markFigures marks a page's pictures and drawings, and reports whether any is large.
func (r *pageReader) markFigures(d *drawn) (large bool) {
	lettersOn := func(b layout.Box) (count int) {
		for _, l := range d.letters {
			if b.Holds(l.x, l.y) {
				count++
			}
		}
		return count
	}
	for _, image := range joinTouching(d.images) {
		area := image.Width() * image.Height()
		large = large || area >= largePicture
		if min(image.Width(), image.Height()) >= minPicture && (area < d.area/2 || lettersOn(image) < backdropLetters) {
			d.inserts = append(d.inserts, insert{r.missed.picture("", area), image})
		}
	}
	if figure, found := d.figure(lettersOn); found {
		area := figure.Width() * figure.Height()
		large = large || area >= largePicture
		d.comments = slices.Insert(d.comments, 0, r.missed.picture("a drawing on this page", area))
	}
	return large
}

// joinTouching joins the strips in which some programs store one picture.
func joinTouching(images []layout.Box) (joined []layout.Box) {
	for _, b := range images {
		if last := len(joined) - 1; last >= 0 && b.Left <= joined[last].Right+1 && joined[last].Left <= b.Right+1 && b.Top <= joined[last].Bottom+1 && joined[last].Top <= b.Bottom+1 {
			joined[last] = joined[last].Join(b)
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}

// arrange lays a page out, turned so that most of its text is upright. Short labels that
// run another way are read where they lie, and any other such text after the rest.
func (r *pageReader) arrange(d drawn) []string {
	var byTurn [slanted + 1][]letterShape
	main := turn(0)
	for _, l := range d.letters {
		if byTurn[l.turn] = append(byTurn[l.turn], l); l.turn != slanted && len(byTurn[l.turn]) > len(byTurn[main]) {
			main = l.turn
		}
	}
	var asides []string
	for t, letters := range byTurn {
		if turn(t) != main && turn(t) != slanted && len(letters) > 10*labelLetters {
			asides = append(asides, r.layout.Read(turn(t).page(letters, d.rules, nil)))
		} else if turn(t) != main {
			for _, label := range labelsOf(letters) {
				if turn(t) != slanted && len(label.text) <= labelLetters {
					foot := main.upright(label.Box)
					foot.Top = foot.Bottom - insertSize // headings stand on one line, however long they are
					d.inserts = append(d.inserts, insert{label.text, (-main & 3).upright(foot)})
				} else {
					asides = append(asides, label.text)
				}
			}
		}
	}
	return append([]string{r.layout.Read(main.page(byTurn[main], d.rules, d.inserts))}, asides...)
}

// labelsOf joins the letters that are near each other.
func labelsOf(letters []letterShape) (labels []insert) {
	for i, l := range letters {
		if i == 0 || math.Hypot(l.x-letters[i-1].x, l.y-letters[i-1].y) > 1.4*l.Size {
			labels = append(labels, insert{Box: l.box})
		}
		label := &labels[len(labels)-1]
		if label.text != "" && l.Spacing >= layout.Guessed {
			label.text += " "
		}
		label.text, label.Box = label.text+l.Text, label.Join(l.box)
	}
	return labels
}

// turn is the way that text runs, in quarter turns against the clock.
type turn uint8

const slanted turn = 4

// upright returns a box as it lies once the page is turned for its text to be read.
func (t turn) upright(b layout.Box) layout.Box {
	for range t {
		b = layout.Box{Left: -b.Bottom, Top: b.Left, Right: -b.Top, Bottom: b.Right}
	}
	return b
}

func (t turn) page(letters []letterShape, rules []layout.Box, inserts []insert) layout.Page {
	page := layout.Page{Glyphs: make([]layout.Glyph, len(letters))}
	for i, l := range letters {
		b := t.upright(l.box)
		l.Left, l.Right, l.Baseline = b.Left, b.Right, l.baseline(t)
		page.Glyphs[i] = l.Glyph
	}
	for _, rule := range rules {
		page.Rules = append(page.Rules, t.upright(rule))
	}
	for _, in := range inserts {
		b := t.upright(in.Box)
		baseline := b.Top + min(b.Height()/2, 1.2*insertSize) + 0.3*insertSize // in the middle of a line, or at the top of more
		right := b.Right
		if !strings.HasPrefix(in.text, markup.Picture("")) { // a value seldom fills its field
			right = min(right, b.Left+float64(len(in.text))*insertSize*0.6)
		}
		page.Inserts = append(page.Inserts, layout.Glyph{Text: in.text, Left: b.Left, Right: right, Baseline: baseline, Size: insertSize})
	}
	return page
}
