// Package page owns what every HTML report shares: the document around the
// content, the style sheet, and the policy that keeps the file offline.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html"
	"html/template"
	"io"
	"regexp"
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

var (
	inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)
	inlineStyle  = regexp.MustCompile(`(?s)<style>(.*?)</style>`)
)

// Write writes a whole document. The body must come from html/template, and
// can have no script and no style attribute.
//
// The frames are the pages that the body gave to Frame. They inherit the policy,
// which admits their own scripts and styles, and keeps them offline too.
func Write(w io.Writer, title string, body template.HTML, frames ...string) error {
	style := withoutReturns(pageStyle + chartStyle + matrixStyle)
	styles, scripts := hashSource(style), ""
	for _, frame := range frames {
		frame = withoutReturns(frame)
		for _, match := range inlineStyle.FindAllStringSubmatch(frame, -1) {
			styles += hashSource(match[1])
		}
		for _, match := range inlineScript.FindAllStringSubmatch(frame, -1) {
			scripts += hashSource(match[1])
		}
	}
	policy := "default-src 'none'; style-src" + styles + "; img-src data:; base-uri 'none'; form-action 'none'"
	if scripts != "" {
		policy += "; style-src-attr 'unsafe-inline'; script-src" + scripts
	}
	return shell.Execute(w, struct {
		Title, Policy string
		Style         template.CSS
		Body          template.HTML
	}{title, policy, template.CSS(style), body})
}

// Frame shows a page that is not trusted. Its scripts can reach nothing outside it.
func Frame(title, page string) template.HTML {
	return template.HTML(`<iframe sandbox="allow-scripts" title="` + html.EscapeString(title) + `" srcdoc="` + html.EscapeString(withoutReturns(page)) + `"></iframe>`)
}

// withoutReturns does what a browser does before it hashes. A checkout on Windows may have added them.
func withoutReturns(text string) string { return strings.ReplaceAll(text, "\r", "") }

func hashSource(text string) string {
	hash := sha256.Sum256([]byte(text))
	return " 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}
