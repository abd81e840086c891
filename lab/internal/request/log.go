package request

import (
	"cmp"
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// parseCommonLine reads the common and combined formats, whatever a server puts
// before and after them:
//
//	[10/Oct/2025:13:55:36 +0200] "GET /index.html HTTP/1.1" 200 512 "referer" "agent"
func parseCommonLine(line string) (e entry, ok bool) {
	before, rest, ok := strings.Cut(line, `] "`)
	if !ok {
		return e, false
	}
	request, rest := unquote(rest)
	status, rest, _ := strings.Cut(strings.TrimSpace(rest), " ")
	e = logEntry(request, status, before[strings.LastIndexByte(before, '[')+1:])
	if _, rest, _ = strings.Cut(rest, " "); strings.HasPrefix(rest, `"`) {
		referer, rest := unquote(rest[1:])
		if rest, ok := strings.CutPrefix(rest, ` "`); ok {
			agent, _ := unquote(rest)
			e.addLogged(referer, agent)
		}
	}
	return e, len(status) == 3 && strings.Trim(status, "0123456789") == "" && !e.time.IsZero()
}

// parseBalancerLine reads the log of an AWS load balancer. An application load
// balancer puts one more field in front:
//
//	time name client target 0.0 0.1 0.0 200 200 140 900 "GET http://host:80/ HTTP/1.1" "agent"
func parseBalancerLine(line string) (e entry, ok bool) {
	before, rest, ok := strings.Cut(line, ` "`)
	if n := strings.Count(before, " "); !ok || n != 10 && n != 11 {
		return e, false
	}
	fields := strings.Split(before, " ")
	fields = fields[len(fields)-11:]
	request, rest := unquote(rest)
	e = logEntry(request, fields[7], fields[0])
	agent, _ := unquote(strings.TrimPrefix(rest, ` "`))
	e.addLogged("", agent)
	return e, !e.time.IsZero()
}

// A field is a part of a request that a line of JSON may have.
type field int

const (
	fieldRequest field = iota // the request line
	fieldMethod
	fieldTarget
	fieldQuery // if the target lacks it
	fieldStatus
	fieldTime
	fieldHeaders
	fieldReferer
	fieldAgent
	fieldAnswerHeaders
	fieldAnswerType
	fieldBody
	fieldBase64Body
	fieldBodyType
	fieldBodySize
	numFields
)

// fieldNames has what nginx, Caddy, Traefik and vegeta call each field, and the
// names that people give them in nginx. Where a line has several, the first counts.
var fieldNames = [numFields][]string{
	fieldRequest:       {"request"},
	fieldMethod:        {"request_method", "request.method", "RequestMethod", "method", "http_method"},
	fieldTarget:        {"request_uri", "request.uri", "RequestPath", "url", "uri", "path"},
	fieldQuery:         {"args", "query_string", "request_query", "query"},
	fieldStatus:        {"status", "DownstreamStatus", "status_code", "response_status", "response_code", "code"},
	fieldTime:          {"StartUTC", "start_time", "msec", "ts", "time_iso8601", "time_local", "@timestamp", "timestamp", "time"},
	fieldHeaders:       {"request.headers", "header"},
	fieldReferer:       {"http_referer", "http_referrer", "referer", "referrer"},
	fieldAgent:         {"http_user_agent", "user_agent", "agent"},
	fieldAnswerHeaders: {"resp_headers"},
	fieldAnswerType:    {"downstream_Content-Type", "sent_http_content_type"},
	fieldBody:          {"request_body"},
	fieldBase64Body:    {"body"},
	fieldBodyType:      {"content_type", "http_content_type"},
	fieldBodySize:      {"content_length", "http_content_length", "RequestContentSize", "bytes_read"},
}

// A spelling is an index into fieldNames.
type spelling struct {
	field field
	rank  int
}

var spellings = func() map[string]spelling {
	m := make(map[string]spelling)
	for f, names := range fieldNames {
		for rank, name := range names {
			m[name] = spelling{field(f), rank}
		}
	}
	return m
}()

// fields holds the values of one line.
type fields struct {
	values  [numFields]gjson.Result
	ranks   [numFields]int
	headers [][2]string // Traefik has a field for each, such as "request_Accept"
}

func (f *fields) collect(object gjson.Result, prefix string) {
	for key, value := range object.All() {
		s, known := spellings[prefix+key.Str]
		switch {
		case value.Type == gjson.Null || value.Raw == `""` || value.Str == "-":
		case !known:
			if name, ok := strings.CutPrefix(key.Str, "request_"); ok && name != "" && 'A' <= name[0] && name[0] <= 'Z' {
				f.headers = append(f.headers, [2]string{name, value.Str})
			}
		case s.field == fieldRequest && value.IsObject():
			f.collect(value, "request.")
		case !f.values[s.field].Exists() || s.rank < f.ranks[s.field]:
			f.values[s.field], f.ranks[s.field] = value, s.rank
		}
	}
}

// parseJSONLine reads a line of a JSON log, or a vegeta target, which has no status.
func parseJSONLine(line string) (e entry, ok bool) {
	if !gjson.Valid(line) {
		if line = hexEscape.ReplaceAllStringFunc(line, asJSON); !gjson.Valid(line) {
			return e, false
		}
	}
	var f fields
	f.collect(gjson.Parse(line), "")
	v := &f.values

	e = logEntry(v[fieldRequest].Str, v[fieldStatus].String(), v[fieldTime].String())
	if e.url == "" {
		e.method, e.url = strings.ToUpper(v[fieldMethod].Str), v[fieldTarget].Str
		// Beside request_uri, which is whole, a query is one that nginx has rewritten.
		if query := strings.TrimPrefix(v[fieldQuery].Str, "?"); query != "" && f.ranks[fieldTarget] > 0 && !strings.Contains(e.url, "?") {
			e.url, e.joined = e.url+"?"+query, true
		}
	}
	for _, h := range f.headers {
		e.addHeader(h[0], h[1])
	}
	for name, values := range v[fieldHeaders].All() {
		for value := range values.Values() {
			e.addHeader(name.Str, value.String())
		}
	}
	if len(e.headers) == 0 {
		e.addLogged(v[fieldReferer].Str, v[fieldAgent].Str)
	}
	if !v[fieldStatus].Exists() && !v[fieldTime].Exists() {
		body, err := base64.StdEncoding.DecodeString(v[fieldBase64Body].Str)
		e.body, e.kind = string(body), target
		return e, err == nil
	}

	e.body, e.answerType = v[fieldBody].Str, cmp.Or(v[fieldAnswerType].Str, v[fieldAnswerHeaders].Get("Content-Type.0").Str)
	length, _ := strconv.Atoi(e.header("Content-Length"))
	size := max(v[fieldBodySize].Int(), int64(length))
	e.bodyLost = size > 0 && size != int64(len(e.body))
	if kind := v[fieldBodyType].Str; kind != "" && e.body != "" && e.header("Content-Type") == "" {
		e.addHeader("Content-Type", kind)
	}
	e.bodyKnown = e.body != "" || v[fieldBodySize].Exists()
	return e, true
}

// hexEscape matches what nginx makes of quotes and odd bytes, unless its format
// says escape=json.
var hexEscape = regexp.MustCompile(`\\x[0-9A-F]{2}`)

func asJSON(escape string) string {
	if c, _, _, _ := strconv.UnquoteChar(escape, '"'); c >= utf8.RuneSelf {
		return string([]byte{byte(c)})
	}
	return `\u00` + escape[2:]
}

// logEntry reads the fields that every log has. What it cannot read stays zero.
func logEntry(request, status, stamp string) entry {
	e := entry{kind: logged, status: parseStatus(status), time: parseTime(stamp)}
	e.method, e.url, _ = strings.Cut(request, " ")
	if i := strings.LastIndex(e.url, " HTTP/"); i >= 0 {
		e.url = e.url[:i]
	}
	return e
}

// addLogged adds the two headers that logs keep.
func (e *entry) addLogged(referer, agent string) {
	for _, h := range [...][2]string{{"Referer", referer}, {"User-Agent", agent}} {
		if h[1] != "" && h[1] != "-" {
			e.addHeader(h[0], h[1])
		}
	}
}

// parseStatus returns the code in "200" or "200 OK", or else 0.
func parseStatus(s string) int {
	status, _ := strconv.Atoi(s[:min(len(s), 3)])
	return max(status, 0)
}

// zones are the ways to end a time. One with no zone is taken as UTC, since only
// the gaps between times matter.
var zones = []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " Z0700 MST"}

// parseTime reads the common log's form, a date that begins with its year and a
// time, or a number of seconds since 1970 or of thousandths, millionths or
// billionths of them.
func parseTime(s string) (t time.Time) {
	switch {
	case len(s) >= len(time.DateTime) && (s[4] == '-' || s[4] == '/'):
		layout := "2006" + s[4:5] + "01" + s[4:5] + "02" + s[10:11] + time.TimeOnly
		for i := 0; i < len(zones) && t.IsZero(); i++ {
			t, _ = time.Parse(layout+zones[i], s)
		}
	case strings.Contains(s, "/"):
		t, _ = time.Parse("02/Jan/2006:15:04:05 -0700", s)
	default:
		if n, err := strconv.ParseFloat(s, 64); err == nil && n > 1e8 && n < 1e20 {
			for n > 1e11 {
				n /= 1000
			}
			t = time.UnixMicro(int64(math.Round(n * 1e6)))
		}
	}
	return t
}

// unquote reads up to a closing quote, and undoes the escapes of nginx and
// Apache.
func unquote(s string) (text, rest string) {
	if text, rest, ok := strings.Cut(s, `"`); ok && !strings.Contains(text, `\`) {
		return text, rest
	}
	var b strings.Builder
	for {
		i := strings.IndexAny(s, `"\`)
		if i < 0 {
			return "", ""
		}
		if b.WriteString(s[:i]); s[i] == '"' {
			return b.String(), s[i+1:]
		}
		c, _, tail, err := strconv.UnquoteChar(s[i:], '"')
		if err != nil || c > 0xff {
			c, tail = '\\', s[i+1:]
		}
		b.WriteByte(byte(c))
		s = tail
	}
}
