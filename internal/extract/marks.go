package extract

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/cadre/cadre/internal/text"
)

const (
	insertMark = "[A file is inserted here, and could not be read.]"
	insertFix  = "open it in Word and save it again"

	ticked, crossed, unticked = "☑", "☒", "☐"
)

// symbolFonts has the marks that bear on meaning, in the fonts that put pictures in the place of letters.
var symbolFonts = map[string]map[uint64]string{
	"wingdings":   {0x6F: unticked, 0x71: unticked, 0x72: unticked, 0xA8: unticked, 0x78: crossed, 0xFD: crossed, 0xFE: ticked, 0xFB: "✗", 0xFC: "✓"},
	"wingdings 2": {0xA3: unticked, 0x52: ticked, 0x53: crossed, 0x54: crossed, 0x4F: "✗", 0x50: "✓"},
	"wingdings 3": {},
	"webdings":    {},
	"symbol":      {0x2D: "−", 0x6D: "μ", 0xA3: "≤", 0xB0: "°", 0xB1: "±", 0xB3: "≥", 0xB4: "×", 0xB7: "•", 0xB9: "≠"},
}

// omissions counts what a Word document shows and its text lacks.
type omissions struct{ inserts, symbols int }

// symbol returns a font's character as text. One that is not known is counted, and
// named by its code, so that no two read alike.
func (o *omissions) symbol(font, hex string) string {
	code, err := strconv.ParseUint(hex, 16, 21)
	marks, isSymbolFont := symbolFonts[strings.ToLower(font)]
	if mark := marks[code&^0xF000]; mark != "" { // Word may move a code into the private range
		return mark
	}
	if err == nil && !isSymbolFont && unicode.IsGraphic(rune(code)) {
		return string(rune(code))
	}
	o.symbols++
	return "[symbol " + text.Line(font+" "+hex, 60) + "]"
}

func (o *omissions) note() string {
	var notes []string
	if o.inserts > 0 {
		notes = append(notes, fmt.Sprintf("files that were inserted into it could not be read (%d); %s", o.inserts, insertFix))
	}
	if o.symbols > 0 {
		notes = append(notes, fmt.Sprintf("some symbols are given only by font and code (%d); type them as text if they matter", o.symbols))
	}
	return strings.Join(notes, "; ")
}

// formField is a check box or a drop-down list of Word's older kind, whose state is in no text.
type formField struct {
	Default *fieldValue  `xml:"default"`
	Checked *fieldValue  `xml:"checked"`
	Result  *fieldValue  `xml:"result"`
	Entries []fieldValue `xml:"listEntry"`
}

type fieldValue struct {
	Value string `xml:"val,attr"`
}

func (f formField) shown(kind string) string {
	state := cmp.Or(f.Checked, f.Result, f.Default, &fieldValue{"0"}).Value
	if kind == "checkBox" {
		if state == "0" || state == "false" || state == "off" {
			return unticked
		}
		return ticked
	}
	if i, err := strconv.Atoi(state); err == nil && i >= 0 && i < len(f.Entries) {
		return f.Entries[i].Value
	}
	return ""
}
