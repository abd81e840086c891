// Package report makes one offline HTML page of a result.
package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"strings"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

var (
	//go:embed *.html
	templates embed.FS
	//go:embed page.css
	pageCSS string
	//go:embed charts.js
	chartsJS string

	//go:embed uplot/uPlot.iife.min.js
	uplotJS string
	//go:embed uplot/uPlot.min.css
	uplotCSS string
	//go:embed uplot/LICENSE
	uplotLicense string
)

// A page is what the template sees.
type page struct {
	*result.File
	Style      template.CSS
	Script     template.JS
	ScriptHash string
	License    string
}

// HTML returns the page. It loads nothing, and runs no script but its own.
func HTML(f *result.File) ([]byte, error) {
	t, err := template.New("page.html").Funcs(template.FuncMap{
		"headline": present.Headline, "gist": present.Gist, "warnings": present.Warnings, "method": present.Method, "duration": present.Duration,
		"json": func(c chart) (string, error) {
			data, err := json.Marshal(c)
			return string(data), err
		},
	}).Funcs(auditFuncs).Funcs(compareFuncs).Funcs(sweepFuncs).ParseFS(templates, "*.html")
	if err != nil {
		return nil, err
	}
	// A browser hashes a script with its line ends normalized.
	script := strings.ReplaceAll(uplotJS+chartsJS, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	var b bytes.Buffer
	err = t.Execute(&b, page{
		File:       f,
		Style:      template.CSS(uplotCSS + pageCSS + auditCSS),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		License:    uplotLicense,
	})
	return b.Bytes(), err
}
