package extract

import (
	"cmp"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/cadre/cadre/internal/format/markup"
)

// openForm lets the fields of the document's form be read, if it has one.
func (r *pageReader) openForm() (closeForm func(), err error) {
	kind := check(r.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: r.document}))(&err).FormType
	if kind == enums.FPDF_FORMTYPE_XFA_FULL {
		r.missed[forms]++
	}
	if kind == enums.FPDF_FORMTYPE_NONE {
		return func() {}, err
	}
	r.form = check(r.FPDFDOC_InitFormFillEnvironment(&requests.FPDFDOC_InitFormFillEnvironment{
		Document: r.document,
		FormFillInfo: structs.FPDF_FORMFILLINFO{ // a viewer's duties, which nothing here calls for
			FFI_Invalidate:         func(references.FPDF_PAGE, float64, float64, float64, float64) {},
			FFI_SetCursor:          func(enums.FXCT) {},
			FFI_SetTimer:           func(int, func(int)) int { return 0 },
			FFI_KillTimer:          func(int) {},
			FFI_GetLocalTime:       func() structs.FPDF_SYSTEMTIME { return structs.FPDF_SYSTEMTIME{} },
			FFI_GetPage:            func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE { return nil },
			FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return 0 },
			FFI_ExecuteNamedAction: func(string) {},
		},
	}))(&err).FormHandle
	return func() {
		_, _ = r.FPDFDOC_ExitFormFillEnvironment(&requests.FPDFDOC_ExitFormFillEnvironment{FormHandle: r.form}) // the instance is closed next
	}, err
}

// addAnnotations reads a page's fields, strikes and comments. It makes what else
// is drawn over the page a part of it, and reports whether there was any.
func (r *pageReader) addAnnotations(page requests.Page, d *drawn) (flattened bool, err error) {
	for i := range check(r.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page}))(&err).Count {
		found, missing := r.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: i})
		if missing != nil { // a viewer passes over it too
			continue
		}
		a := annotation{r, found.Annotation}
		flags := check(r.FPDFAnnot_GetFlags(&requests.FPDFAnnot_GetFlags{Annotation: a.handle}))(&err).Flags
		if flags&enums.FPDF_ANNOT_FLAG_HIDDEN == 0 && !a.addTo(d) {
			flattened = true
		} else {
			check(r.FPDFAnnot_SetFlags(&requests.FPDFAnnot_SetFlags{Annotation: a.handle, Flags: enums.FPDF_ANNOT_FLAG_HIDDEN}))(&err)
		}
		check(r.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: a.handle}))(&err)
	}
	if flattened {
		// To draw them gives an appearance to those that were saved without one.
		drawing := check(r.RenderPageInPixels(&requests.RenderPageInPixels{Page: page, Width: 16, Height: 16, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT}))(&err)
		drawing.Cleanup()
		check(r.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: page, Usage: requests.FPDFPage_FlattenUsageNormalDisplay}))(&err)
	}
	return flattened, err
}

type annotation struct {
	*pageReader
	handle references.FPDF_ANNOTATION
}

// optional is an answer of PDFium that fails if an annotation lacks the entry, and is then empty.
func optional[T any](answer *T, err error) T { return check(answer, err)(new(error)) }

func (a annotation) entry(key string) string {
	return optional(a.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: a.handle, Key: key})).Value
}

// addTo adds what an annotation says, and reports whether that is all that it shows.
func (a annotation) addTo(d *drawn) (whole bool) {
	r := optional(a.FPDFAnnot_GetRect(&requests.FPDFAnnot_GetRect{Annotation: a.handle})).Rect
	shown, said := insert{Box: boxOf(r.Left, r.Bottom, r.Right, r.Top)}, a.entry("Contents")
	switch optional(a.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: a.handle})).Subtype {
	case enums.FPDF_ANNOT_SUBTYPE_LINK, enums.FPDF_ANNOT_SUBTYPE_POPUP:
		return true
	case enums.FPDF_ANNOT_SUBTYPE_WIDGET:
		shown.text, said = a.value(), ""
	case enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
		shown.text, said = said, ""
	case enums.FPDF_ANNOT_SUBTYPE_FILEATTACHMENT:
		a.missed[attachments]++
		d.comments, whole = append(d.comments, attachedMark), true
	case enums.FPDF_ANNOT_SUBTYPE_STRIKEOUT:
		for i := range optional(a.FPDFAnnot_CountAttachmentPoints(&requests.FPDFAnnot_CountAttachmentPoints{Annotation: a.handle})).Count {
			q := optional(a.FPDFAnnot_GetAttachmentPoints(&requests.FPDFAnnot_GetAttachmentPoints{Annotation: a.handle, Index: i})).QuadPoints
			middle := (q.Y1 + q.Y2 + q.Y3 + q.Y4) / 4
			d.rules, whole = append(d.rules, boxOf(min(q.X1, q.X2, q.X3), middle, max(q.X1, q.X2, q.X3), middle)), true
		}
	case enums.FPDF_ANNOT_SUBTYPE_TEXT, enums.FPDF_ANNOT_SUBTYPE_HIGHLIGHT, enums.FPDF_ANNOT_SUBTYPE_UNDERLINE, enums.FPDF_ANNOT_SUBTYPE_SQUIGGLY:
		whole = true
	case enums.FPDF_ANNOT_SUBTYPE_CARET:
		if said != "" {
			shown.text, said = "[inserted: "+said+"]", ""
		}
	}
	if said != "" {
		d.comments = append(d.comments, comment(a.entry("T"), said))
	}
	if shown.text = strings.Join(strings.Fields(strings.NewReplacer("\r\n", "<br>", "\r", "<br>", "\n", "<br>").Replace(strings.TrimSpace(shown.text))), " "); shown.text != "" {
		d.inserts, whole = append(d.inserts, shown), true
	}
	return whole
}

// value is what a form's field holds. Its appearance may be missing or out of date, since viewers draw their own.
func (a annotation) value() string {
	if a.form == "" { // a field that has lost its form
		if state := a.entry("AS"); state != "" {
			return markup.Box(state != "Off")
		}
		return a.entry("V")
	}
	value := optional(a.FPDFAnnot_GetFormFieldValue(&requests.FPDFAnnot_GetFormFieldValue{FormHandle: a.form, Annotation: a.handle})).FormFieldValue
	switch optional(a.FPDFAnnot_GetFormFieldType(&requests.FPDFAnnot_GetFormFieldType{FormHandle: a.form, Annotation: a.handle})).FormFieldType {
	case enums.FPDF_FORMFIELD_TYPE_CHECKBOX, enums.FPDF_FORMFIELD_TYPE_RADIOBUTTON:
		if a.entry("AS") == "" {
			return markup.Box(a.entry("V") != "" && a.entry("V") != "Off")
		}
		return markup.Box(a.entry("AS") != "Off")
	case enums.FPDF_FORMFIELD_TYPE_COMBOBOX, enums.FPDF_FORMFIELD_TYPE_LISTBOX:
		var chosen []string
		for i := range optional(a.FPDFAnnot_GetOptionCount(&requests.FPDFAnnot_GetOptionCount{FormHandle: a.form, Annotation: a.handle})).OptionCount {
			if optional(a.FPDFAnnot_IsOptionSelected(&requests.FPDFAnnot_IsOptionSelected{FormHandle: a.form, Annotation: a.handle, Index: i})).IsOptionSelected {
				chosen = append(chosen, optional(a.FPDFAnnot_GetOptionLabel(&requests.FPDFAnnot_GetOptionLabel{FormHandle: a.form, Annotation: a.handle, Index: i})).OptionLabel)
			}
		}
		return cmp.Or(strings.Join(chosen, ", "), value)
	case enums.FPDF_FORMFIELD_TYPE_PUSHBUTTON, enums.FPDF_FORMFIELD_TYPE_SIGNATURE:
		return ""
	}
	const password = 1 << 13
	if optional(a.FPDFAnnot_GetFormFieldFlags(&requests.FPDFAnnot_GetFormFieldFlags{FormHandle: a.form, Annotation: a.handle})).Flags&password != 0 {
		return ""
	}
	return cmp.Or(value, a.entry("V"))
}
