package extract

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/text"
)

var (
	// encryptedPackage is the name, in UTF-16, of the stream that holds an encrypted DOCX.
	encryptedPackage = []byte(strings.Join(strings.Split("EncryptedPackage", ""), "\x00"))
	mainPart         = regexp.MustCompile(`^word/document\d*\.xml$`)
	errTooLong       = errors.New("too much text")
)

// asides are the parts that follow the body, each under its label.
var asides = []struct{ pattern, label string }{
	{"word/footnotes.xml", "Footnotes"}, {"word/endnotes.xml", "Endnotes"}, {"word/header*.xml", "Header"}, {"word/footer*.xml", "Footer"},
}

// readDOCX returns a Word document as it reads with all changes accepted.
func readDOCX(data []byte) Result {
	if bytes.HasPrefix(data, oleMagic) {
		if bytes.Contains(data, encryptedPackage) {
			return encrypted
		}
		return unsupported
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return broken("DOCX file", "it cannot be unpacked")
	}
	body := slices.IndexFunc(archive.File, func(f *zip.File) bool { return mainPart.MatchString(f.Name) })
	if body < 0 {
		return unsupported
	}
	var missed omissions
	words, err := readParts(archive, archive.File[body], &missed)
	if errors.Is(err, errTooLong) {
		return tooLong
	} else if err != nil {
		return broken("DOCX file", text.Line(err.Error(), 80))
	}
	if missed.inserts > 0 && words == "" {
		return failed(api.FileUnsupported, "its text is in files that were inserted into it; %s", insertFix)
	}
	return Result{Text: words, Note: missed.note()}
}

func readParts(archive *zip.Reader, body *zip.File, missed *omissions) (string, error) {
	lists, err := loadNumbering(archive)
	if err != nil {
		return "", err
	}
	words, err := readPart(body, lists, missed)
	if err != nil || isBlank(strings.ReplaceAll(words, insertMark, "")) {
		return "", err
	}
	parts, size := []string{words}, len(words)
	for _, aside := range asides {
		for _, file := range archive.File {
			if matches, _ := path.Match(aside.pattern, file.Name); !matches {
				continue
			}
			if words, err = readPart(file, lists, missed); err != nil {
				return "", err
			}
			if part := "[" + aside.label + "]\n" + words; words != "" && !slices.Contains(parts, part) {
				parts, size = append(parts, part), size+len(part)
			}
			if size > MaxTextBytes {
				return "", errTooLong
			}
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

// decodePart reads a part whole, and leaves into as it is if there is none.
func decodePart(archive *zip.Reader, name string, into any) error {
	part, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(part).Decode(into)
}

// flow turns the elements of one part into lines: one for a paragraph, and one for a table's row.
type flow struct {
	decoder *xml.Decoder
	lists   *numbering
	missed  *omissions
	out     []byte
	cells   int // the depth in tables
	// label is the open paragraph's number, which is written with its first text.
	label string
}

func readPart(file *zip.File, lists *numbering, missed *omissions) (string, error) {
	part, err := file.Open()
	if err != nil {
		return "", err
	}
	defer part.Close()
	f := flow{decoder: xml.NewDecoder(part), lists: lists, missed: missed}
	for len(f.out) <= MaxTextBytes {
		token, err := f.decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = f.open(token)
		case xml.EndElement:
			f.close(token.Name.Local)
		}
		if errors.Is(err, io.EOF) {
			return strings.TrimSpace(string(f.out)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", errTooLong
}

func (f *flow) open(element xml.StartElement) (err error) {
	switch element.Name.Local {
	case "del", "moveFrom", "Fallback": // struck out, moved away, or a second copy for older programs
		return f.decoder.Skip()
	case "pPr":
		var properties paragraphProperties
		err = f.decoder.DecodeElement(&properties, &element)
		if properties.Deleted == nil {
			f.label = f.lists.next(properties)
		}
	case "t":
		var words string
		err = f.decoder.DecodeElement(&words, &element)
		f.write(words)
	case "tab":
		f.write("\t")
	case "br", "cr":
		f.endLine()
	case "noBreakHyphen":
		f.write("-")
	case "sym", "symEx":
		f.write(f.missed.symbol(attribute(element, "font"), attribute(element, "char")))
	case "checkBox", "ddList":
		var field formField
		err = f.decoder.DecodeElement(&field, &element)
		f.write(field.shown(element.Name.Local))
	case "altChunk":
		f.missed.inserts++
		f.write(insertMark)
		f.endLine()
	case "footnoteReference", "endnoteReference":
		f.write("[^" + attribute(element, "id") + "]")
	case "footnote", "endnote":
		if kind := attribute(element, "type"); kind != "" && kind != "normal" { // the line above the notes
			return f.decoder.Skip()
		}
		f.write("[^" + attribute(element, "id") + "]: ")
	case "tc":
		f.cells++
		f.out = append(f.out, "| "...)
	}
	return err
}

func (f *flow) close(name string) {
	switch name {
	case "p":
		f.label = ""
		f.endLine()
	case "tc":
		f.cells--
	case "tr":
		f.out = append(f.out, '|')
		f.endLine()
	}
}

func (f *flow) write(words string) {
	f.out = append(append(f.out, f.label...), words...)
	f.label = ""
}

func (f *flow) endLine() {
	if f.cells > 0 {
		f.out = append(f.out, ' ')
	} else if !bytes.HasSuffix(f.out, []byte("\n\n")) {
		f.out = append(f.out, '\n')
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
