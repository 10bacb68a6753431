// Package page owns what every HTML report shares: the document around the
// content, the style sheet, and the policy that keeps the file offline.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

var (
	//go:embed page.html.tmpl
	source string
	//go:embed page.css
	pageStyle string
	//go:embed chart.css
	chartStyle string
	//go:embed matrix.css
	matrixStyle string

	shell = template.Must(template.New("page").Parse(source))
)

// Write writes a whole document. The body must come from html/template, and
// can have no script and no style attribute: the policy forbids them.
func Write(w io.Writer, title string, body template.HTML) error {
	// A browser drops carriage returns before it hashes the style sheet, and a
	// checkout on Windows may have added them.
	style := strings.ReplaceAll(pageStyle+chartStyle+matrixStyle, "\r", "")
	hash := sha256.Sum256([]byte(style))
	return shell.Execute(w, struct {
		Title, StyleHash string
		Style            template.CSS
		Body             template.HTML
	}{title, base64.StdEncoding.EncodeToString(hash[:]), template.CSS(style), body})
}
