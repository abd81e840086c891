package request

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var placeholder = regexp.MustCompile(`\{\{\s*([^{}"\s][^{}"\n]*?)\s*\}\}`)

// A Pattern is text with holes: each hole lies between two pieces of Text.
type Pattern struct {
	Text  [][]byte
	Holes []Hole
}

// A Hole is where a column's value goes.
type Hole struct {
	Column int
	Place  Place
}

// A Place is the kind of text around a hole, which decides how a value is
// escaped.
type Place int

const (
	inText Place = iota
	inPath
	inQuery // or in a form
	inHeader
	inCookie
	inJSON // outside any string
	inJSONString
	inXML
)

// parse splits s at its placeholders, and adds their names to t's columns. It
// calls piece for the text before, between and after them, in order. That
// returns the text to send, and the place that follows it.
func (t *Template) parse(s string, piece func(string) (string, Place)) (p Pattern) {
	start := 0
	for _, m := range placeholder.FindAllStringSubmatchIndex(s, -1) {
		name := s[m[2]:m[3]]
		column := slices.IndexFunc(t.Columns, func(c string) bool { return strings.EqualFold(c, name) })
		if column < 0 {
			column, t.Columns = len(t.Columns), append(t.Columns, name)
		}
		text, place := piece(s[start:m[0]])
		p.Text, p.Holes = append(p.Text, []byte(text)), append(p.Holes, Hole{column, place})
		start = m[1]
	}
	text, _ := piece(s[start:])
	p.Text = append(p.Text, []byte(text))
	return p
}

func (p Pattern) fill(row []string) string {
	var b strings.Builder
	b.Write(p.Text[0])
	for i, h := range p.Holes {
		b.WriteString(h.Place.escape(row[h.Column]))
		b.Write(p.Text[i+1])
	}
	return b.String()
}

func (p Place) escape(value string) string {
	switch p {
	case inPath:
		return url.PathEscape(value)
	case inQuery:
		return url.QueryEscape(value)
	case inJSONString:
		var b strings.Builder
		e := json.NewEncoder(&b)
		e.SetEscapeHTML(false)
		_ = e.Encode(value) // a Builder never fails
		return b.String()[1 : b.Len()-len("\"\n")]
	case inXML:
		var b strings.Builder
		_ = xml.EscapeText(&b, []byte(value))
		return b.String()
	}
	return value
}

// check returns an error for a value that its place has no way to escape.
func (p Pattern) check(columns, row []string) error {
	for _, h := range p.Holes {
		switch name, value := columns[h.Column], row[h.Column]; {
		case (h.Place == inHeader || h.Place == inCookie) && !isLine(value):
			return fmt.Errorf("{{%s}} has a line break or a control character, which a header cannot hold", name)
		case h.Place == inCookie && strings.Contains(value, ";") && len(p.Text[0]) > 0:
			return fmt.Errorf("{{%s}} has a semicolon, which would end its cookie", name)
		case h.Place == inJSON && !json.Valid([]byte(value)):
			return fmt.Errorf(`%.40q is not a JSON number or other value: correct it, or write "{{%s}}" in quotes to send it as text`, value, name)
		}
	}
	return nil
}

// after returns the place that is reached from p by way of some text.
func (p Place) after(text string) Place {
	for i := 0; i < len(text); i++ {
		switch {
		case p == inJSONString && text[i] == '\\':
			i++
		case p == inJSONString && text[i] == '"':
			p = inJSON
		case p == inJSON && text[i] == '"':
			p = inJSONString
		}
	}
	return p
}

const formType = "application/x-www-form-urlencoded"

// placeOf returns the place at the start of a body of some content type.
func placeOf(contentType string) Place {
	kind, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	switch kind = strings.TrimSpace(kind); {
	case strings.HasSuffix(kind, "json"):
		return inJSON
	case strings.HasSuffix(kind, "xml"), kind == "text/html":
		return inXML
	case kind == formType:
		return inQuery
	}
	return inText
}

var isForm = regexp.MustCompile(`^[\w.%\[\]-]+=.*\s*$`).MatchString

// guessType returns the content type that a body looks like, or "".
func guessType(body string) string {
	switch body = strings.TrimLeft(placeholder.ReplaceAllString(body, "0"), "\uFEFF \t\r\n"); {
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "["):
		return "application/json"
	case strings.HasPrefix(body, "<"):
		return "application/xml"
	case isForm(body):
		return formType
	}
	return ""
}
