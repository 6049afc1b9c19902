package extract

import (
	"image"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/cadre/cadre/internal/format/layout"
)

// proofSide is the longer side, in pixels, of the drawings that show whether text is covered.
const proofSide = 1200

// overlaid is a text object that something is drawn over. A clip, a hole or a highlighter's ink may still let it show.
type overlaid struct {
	object references.FPDF_PAGEOBJECT
	// own are its bounds within its form. They tell it from others, since PDFium gives a new reference each time.
	own    layout.Box
	covers []layout.Box
}

// overlaidTexts goes by bounds alone, which spares most pages from being drawn.
func (p pdf) overlaidTexts(d *drawn) (found []overlaid, err error) {
	scans := slices.DeleteFunc(joinTouching(d.images), func(b layout.Box) bool { return b.Width()*b.Height() < largePicture })
	var covers []layout.Box
	paints := d.paints[:min(len(d.paints), maxSegments)]
	redrawn := map[layout.Box]bool{} // PDFium reads only the first of two texts that are the same
	for i, text := range slices.Backward(d.texts) {
		for ; len(paints) > 0 && paints[len(paints)-1].textsBefore > i; paints = paints[:len(paints)-1] {
			if cover, ok := p.asCover(paints[len(paints)-1], scans, &err); ok {
				covers = append(covers, cover)
			}
		}
		if len(paints) == 0 && len(covers) == 0 {
			break
		}
		b := p.boundsOf(text.object, text.outer, &err)
		var over []layout.Box
		for _, cover := range covers {
			if both := b.Meet(cover); min(both.Width(), both.Height()) > min(b.Width(), b.Height())/2 {
				over = append(over, cover)
			}
		}
		if len(over) == 0 {
			redrawn[b] = true
		} else if !redrawn[b] && !p.isTransparent(text.object, &err) {
			found = append(found, overlaid{text.object, p.boundsOf(text.object, unmoved, &err), over})
		}
	}
	return found, err
}

// asCover returns the bounds of a filled shape or a picture. A large picture may be a scan, over the text that OCR found in it.
func (p pdf) asCover(paint paint, scans []layout.Box, err *error) (layout.Box, bool) {
	if paint.kind == enums.FPDF_PAGEOBJ_PATH && check(p.FPDFPath_GetDrawMode(&requests.FPDFPath_GetDrawMode{PageObject: paint.object}))(err).FillMode == enums.FPDF_FILLMODE_NONE {
		return layout.Box{}, false
	}
	b := p.boundsOf(paint.object, paint.outer, err)
	isScan := paint.kind == enums.FPDF_PAGEOBJ_IMAGE && slices.ContainsFunc(scans, func(scan layout.Box) bool { return scan.Holds(b.Centre()) })
	return b, !isScan && min(b.Width(), b.Height()) > maxRuleWidth &&
		!check(p.FPDFPageObj_HasTransparency(&requests.FPDFPageObj_HasTransparency{PageObject: paint.object}))(err).HasTransparency
}

// markCovered draws the page with the texts and without them, and marks each letter that makes no difference.
// The loaded page is left without them.
func (p pdf) markCovered(page requests.Page, texts []overlaid, letters []letterShape) (err error) {
	if len(texts) == 0 {
		return nil
	}
	with := p.proof(page, &err)
	for _, text := range texts {
		check(p.FPDFTextObj_SetTextRenderMode(&requests.FPDFTextObj_SetTextRenderMode{PageObject: text.object, TextRenderMode: enums.FPDF_TEXTRENDERMODE_INVISIBLE}))(&err)
	}
	without := p.proof(page, &err)
	pixel := func(x, y float64) image.Point {
		at := check(p.FPDF_PageToDevice(&requests.FPDF_PageToDevice{Page: page, SizeX: with.Rect.Dx(), SizeY: with.Rect.Dy(), PageX: x, PageY: -y}))(&err)
		return image.Pt(at.DeviceX, at.DeviceY)
	}
	pixels := func(b layout.Box) image.Rectangle {
		return image.Rectangle{pixel(b.Left, b.Top), pixel(b.Right, b.Bottom)}.Canon()
	}
	covers := map[layout.Box][]layout.Box{}
	for _, text := range texts {
		covers[text.own] = append(covers[text.own], text.covers...)
	}
	for i, l := range letters {
		if l.object == "" {
			continue
		}
		letters[i].covered = slices.ContainsFunc(covers[p.boundsOf(l.object, unmoved, &err)], func(cover layout.Box) bool {
			// A cover's edge lets some ink through.
			return l.liesIn(cover) && looksSame(with, without, pixels(l.box).Intersect(pixels(cover).Inset(1)))
		})
	}
	return err
}

// liesIn reports whether a box holds the letter from side to side, and from its baseline to the height of an x.
func (l letterShape) liesIn(b layout.Box) bool {
	body, b := l.turn.upright(l.box), l.turn.upright(b)
	baseline, slack := l.baseline(l.turn), body.Width()/10
	return b.Holds(body.Left+slack, baseline-l.Size/2) && b.Holds(body.Right-slack, baseline-slack)
}

func (p pdf) proof(page requests.Page, err *error) image.Gray {
	drawing := check(p.RenderPageInPixels(&requests.RenderPageInPixels{Page: page, Width: proofSide, Height: proofSide, ImageFormat: requests.RenderImageFormatGrayscale}))(err)
	defer drawing.Cleanup()
	grey, ok := drawing.Result.RenderedImage.(*image.Gray)
	if !ok { // it failed
		return image.Gray{}
	}
	return image.Gray{Pix: slices.Clone(grey.Pix), Stride: grey.Stride, Rect: grey.Rect}
}

// looksSame is false for a part too small to tell by.
func looksSame(a, b image.Gray, part image.Rectangle) bool {
	part = part.Intersect(a.Rect)
	for y := part.Min.Y; y < part.Max.Y; y++ {
		for x := part.Min.X; x < part.Max.X; x++ {
			if a.GrayAt(x, y) != b.GrayAt(x, y) {
				return false
			}
		}
	}
	return !part.Empty()
}
