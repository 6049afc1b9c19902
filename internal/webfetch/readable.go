package webfetch

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

// angleBrackets undoes the escapes that the converter makes in every mode.
var angleBrackets = strings.NewReplacer("&lt;", "<", "&gt;", ">")

// readable returns the body as UTF-8 text, and HTML as Markdown.
func (r response) readable() (string, error) {
	sniffed := http.DetectContentType(r.body)
	mediaType, _, _ := mime.ParseMediaType(r.contentType) // a bad parameter still gives the type
	if mediaType == "" {
		mediaType, _, _ = mime.ParseMediaType(sniffed)
	}
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml"
	if !isHTML && !strings.HasPrefix(mediaType, "text/") && !strings.HasPrefix(sniffed, "text/") {
		return "", fmt.Errorf("it is %s, and only text can be fetched", mediaType)
	}
	content, err := r.decode()
	if err != nil || !isHTML {
		return content, err
	}
	return Markdown(content, r.url)
}

func (r response) decode() (string, error) {
	body := r.body
	if r.cut { // the last character may be incomplete
		body = bytes.TrimRightFunc(body, func(c rune) bool { return c == utf8.RuneError })
	}
	encoding, name, certain := charset.DetermineEncoding(body, r.contentType)
	// Windows-1252 is only the guess for a text whose first kilobyte is ASCII.
	if certain || name != "windows-1252" || !utf8.Valid(body) {
		var err error
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", fmt.Errorf("it is not valid %s: %w", name, err)
		}
	}
	content := strings.ToValidUTF8(string(body), "\uFFFD")
	return strings.ReplaceAll(strings.TrimPrefix(content, "\uFEFF"), "\x00", ""), nil
}

// Markdown words an HTML page for a model. Its links are resolved against location.
func Markdown(source string, location *url.URL) (string, error) {
	doc, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", err
	}
	var title string
	for _, n := range slices.Collect(doc.Descendants()) {
		switch {
		case n.Type != html.ElementNode:
		case n.DataAtom == atom.Title && n.Namespace == "" && n.FirstChild != nil && title == "":
			title = strings.Join(strings.Fields(n.FirstChild.Data), " ")
		case n.DataAtom == atom.Base:
			if href, err := location.Parse(attribute(n, "href")); err == nil {
				location = href
			}
		case n.DataAtom == atom.Svg, n.DataAtom == atom.Template, n.DataAtom == atom.Img && strings.HasPrefix(attribute(n, "src"), "data:"):
			n.Parent.RemoveChild(n)
		}
	}
	// A model reads the result and nothing renders it. Escapes would cost tokens,
	// and hide a credential from redaction.
	conv := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
	conv.Register.TextTransformer(func(_ converter.Context, text string) string { return angleBrackets.Replace(text) }, converter.PriorityLate)
	content, err := conv.ConvertNode(doc, converter.WithDomain(location.String()))
	if err != nil || title == "" || len(content) == 0 {
		return string(content), err
	}
	return "Title: " + title + "\n\n" + string(content), nil
}

func attribute(n *html.Node, name string) string {
	for _, attr := range n.Attr {
		if attr.Key == name {
			return attr.Val
		}
	}
	return ""
}
