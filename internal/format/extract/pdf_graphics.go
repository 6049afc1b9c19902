package extract

import (
	"math"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/cadre/cadre/internal/format/layout"
	"github.com/cadre/cadre/internal/format/markup"
)

// Lengths, in points.
const (
	hairline, maxRuleWidth = 2, 3
	// A check box has sides of minBox to maxBox. A slope or a curve that is longer is part of a drawing.
	minBox, maxBox = 6, 18
)

const (
	// maxSegments is how much of a page's paths is looked at. Only a map or a plan has more.
	maxSegments = 20_000
	// minOutlines is how many small curved shapes are taken for letters that were turned into outlines.
	minOutlines = 40
)

// graphics is what a page has besides text.
type graphics struct {
	objects, segments int
	rules, images     []layout.Box
	// small are the shapes no larger than a check box, panels the filled rectangles, and strokes the parts of drawings.
	small           []shape
	panels, strokes []layout.Box
	// texts and other paints last only while the page is loaded. hasInkless is set if any text may be unseen for its colour.
	texts, paints []paint
	hasInkless    bool
}

// shape is one closed or open figure of a path.
type shape struct {
	layout.Box
	outlined, closed, curved, sloped bool
}

// matrix takes an object's coordinates to those of the page.
type matrix structs.FPDF_FS_MATRIX

var unmoved = matrix{A: 1, D: 1}

func (m matrix) within(outer matrix) matrix {
	e, f := outer.point(m.E, m.F)
	return matrix{m.A*outer.A + m.B*outer.C, m.A*outer.B + m.B*outer.D, m.C*outer.A + m.D*outer.C, m.C*outer.B + m.D*outer.D, e, f}
}

func (m matrix) point(x, y float32) (float32, float32) {
	return m.A*x + m.C*y + m.E, m.B*x + m.D*y + m.F
}

// at returns a point as a box.
func (m matrix) at(x, y float32) layout.Box {
	x, y = m.point(x, y)
	return boxOf(x, y, x, y)
}

func (p pdf) addGraphics(page requests.Page, g *graphics) (err error) {
	for i := range check(p.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page}))(&err).Count {
		object := check(p.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i}))(&err).PageObject
		p.addObject(object, unmoved, g, &err)
	}
	return err
}

// addObject goes into forms, whose depth PDFium bounds.
func (p pdf) addObject(object references.FPDF_PAGEOBJECT, outer matrix, g *graphics, err *error) {
	kind := check(p.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object}))(err).Type
	if *err != nil {
		return
	}
	found := paint{object, kind, outer, len(g.texts)}
	if kind == enums.FPDF_PAGEOBJ_TEXT {
		g.texts, g.hasInkless = append(g.texts, found), g.hasInkless || p.isInkless(object, err)
		return
	}
	if kind != enums.FPDF_PAGEOBJ_FORM {
		g.paints = append(g.paints, found)
	}
	if g.objects++; kind == enums.FPDF_PAGEOBJ_SHADING {
		return
	}
	m := matrix(check(p.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: object}))(err).Matrix).within(outer)
	switch kind {
	case enums.FPDF_PAGEOBJ_IMAGE: // a unit square
		b := m.at(0, 0).Join(m.at(0, 1)).Join(m.at(1, 0)).Join(m.at(1, 1))
		g.images = append(g.images, b)
	case enums.FPDF_PAGEOBJ_FORM:
		for i := range check(p.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: object}))(err).Count {
			p.addObject(check(p.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)}))(err).PageObject, m, g, err)
		}
	case enums.FPDF_PAGEOBJ_PATH:
		if b := p.boundsOf(object, outer, err); min(b.Width(), b.Height()) <= hairline && max(b.Width(), b.Height()) > minBox {
			g.rules = append(g.rules, b) // most paths are, and their points are dear to ask for
		} else {
			p.addPath(object, m, g, err)
		}
	}
}

func (p pdf) boundsOf(object references.FPDF_PAGEOBJECT, outer matrix, err *error) layout.Box {
	bounds := check(p.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object}))(err)
	return outer.at(bounds.Left, bounds.Top).Join(outer.at(bounds.Right, bounds.Bottom))
}

func (p pdf) addPath(path references.FPDF_PAGEOBJECT, m matrix, g *graphics, err *error) {
	outlined := check(p.FPDFPath_GetDrawMode(&requests.FPDFPath_GetDrawMode{PageObject: path}))(err).Stroke
	count := check(p.FPDFPath_CountSegments(&requests.FPDFPath_CountSegments{PageObject: path}))(err).Count
	var points []layout.Box
	curved := false
	for i := 0; i < count && g.segments < maxSegments; i, g.segments = i+1, g.segments+1 {
		segment := check(p.FPDFPath_GetPathSegment(&requests.FPDFPath_GetPathSegment{PageObject: path, Index: i}))(err).PathSegment
		point := check(p.FPDFPathSegment_GetPoint(&requests.FPDFPathSegment_GetPoint{PathSegment: segment}))(err)
		switch check(p.FPDFPathSegment_GetType(&requests.FPDFPathSegment_GetType{PathSegment: segment}))(err).Type {
		case enums.FPDF_SEGMENT_MOVETO:
			g.addShape(points, outlined, curved)
			points, curved = points[:0], false
		case enums.FPDF_SEGMENT_BEZIERTO:
			curved = true
		}
		points = append(points, m.at(point.X, point.Y))
	}
	g.addShape(points, outlined, curved)
}

func (g *graphics) addShape(points []layout.Box, outlined, curved bool) {
	if len(points) < 2 {
		return
	}
	ends := points[0].Join(points[len(points)-1])
	s := shape{Box: points[0], outlined: outlined, curved: curved, closed: ends.Width()+ends.Height() < 1}
	var sides []layout.Box
	slope := 0.0
	for i, point := range points[1:] {
		side := point.Join(points[i])
		if s.Box = s.Join(point); min(side.Width(), side.Height()) < 1 {
			sides = append(sides, side)
		} else {
			s.sloped, slope = true, slope+math.Hypot(side.Width(), side.Height())
		}
	}
	switch short, long := min(s.Width(), s.Height()), max(s.Width(), s.Height()); {
	case short <= maxRuleWidth && long > 2*short && !curved && (!s.sloped || long > maxBox || !outlined):
		g.rules = append(g.rules, s.Box)
	case long <= maxBox:
		g.small = append(g.small, s)
	case slope > maxBox && (!s.closed || slope > (s.Width()+s.Height())/3): // more than rounded corners
		g.strokes = append(g.strokes, s.Box)
	case outlined:
		g.rules = append(g.rules, slices.DeleteFunc(sides, func(side layout.Box) bool { return side.Width()+side.Height() < minBox })...)
	default:
		g.panels = append(g.panels, s.Box)
	}
}

// figure returns the extent of a page's drawings: lines and curves, the bars of a chart, and outlines of letters.
func (g *graphics) figure(lettersOn func(layout.Box) int) (extent layout.Box, found bool) {
	parts := slices.Clone(g.strokes)
	lengths := map[[2]float64][]layout.Box{} // bars stand on one line, and are equally thick
	for _, b := range g.panels {
		for _, key := range [][2]float64{{math.Round(b.Bottom), math.Round(b.Width())}, {math.Round(b.Left), -math.Round(b.Height())}} {
			if len(lengths[key]) < 3 && !slices.ContainsFunc(lengths[key], func(o layout.Box) bool { return math.Abs(o.Width()+o.Height()-b.Width()-b.Height()) < 2 }) {
				lengths[key] = append(lengths[key], b)
			}
		}
	}
	for _, bars := range lengths {
		if len(bars) == 3 && !slices.ContainsFunc(bars, func(b layout.Box) bool { return lettersOn(b) > 0 }) {
			parts = append(parts, bars...)
		}
	}
	var outlines []layout.Box
	for _, s := range g.small {
		if s.curved && !s.outlined && math.Abs(s.Width()-s.Height()) > 0.5 {
			outlines = append(outlines, s.Box)
		}
	}
	if len(outlines) >= minOutlines {
		parts = append(parts, outlines...)
	}
	for i, part := range parts {
		if i == 0 {
			extent = part
		}
		extent = extent.Join(part)
	}
	return extent, len(parts) > 0
}

// checkBoxes returns the check boxes and radio buttons that are drawn as shapes, other than the frames of fields.
// A letter that ticks one is replaced by the ticked box.
func (g *graphics) checkBoxes(letters []letterShape, fields []insert) (boxes []insert) {
	centreIn := func(outer, b layout.Box) bool { return outer.Holds(b.Centre()) }
	for _, s := range g.small {
		isTaken := func(other insert) bool { return centreIn(other.Box, s.Box) }
		if !s.closed || s.Width() < minBox || math.Abs(s.Width()-s.Height()) > 1 || s.sloped && !s.curved ||
			slices.ContainsFunc(boxes, isTaken) || slices.ContainsFunc(fields, isTaken) ||
			slices.ContainsFunc(g.strokes, func(stroke layout.Box) bool { return centreIn(stroke, s.Box) }) {
			continue
		}
		framed, ticked := s.outlined, false
		for _, inner := range g.small {
			switch {
			case inner == s || !centreIn(s.Box, inner.Box):
			case inner.sloped && !inner.curved && !inner.closed, s.outlined && inner.Width() < 0.75*s.Width():
				framed, ticked = true, true
			case inner.outlined:
				framed, ticked = false, false // its outline comes in its turn
			}
		}
		if i := slices.IndexFunc(letters, func(l letterShape) bool { return centreIn(s.Box, l.box) }); i >= 0 {
			if framed && strings.ContainsAny(letters[i].Text, "xX✓✔✗✘×") {
				letters[i].Text = markup.Ticked
			}
		} else if framed {
			boxes = append(boxes, insert{markup.Box(ticked), s.Box})
		}
	}
	return boxes
}
