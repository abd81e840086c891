package request

import (
	"strings"
	"testing"
	"time"
)

// Each line was logged at 08:00:00.25.
const (
	caddyLine = `{"level":"info","ts":1772524800.25,"msg":"handled request","request":{"method":"GET","host":"a.test","uri":"/a?p=2",` +
		`"headers":{"User-Agent":["tea"]}},"bytes_read":0,"status":404,"resp_headers":{"Content-Type":["text/html"]}}`
	balancerLine = `2026-03-03T08:00:00.250000Z app/front/01 192.0.2.7:50100 198.51.100.3:80 0.000 0.004 0.000 404 - 140 900 "GET https://a.test:443/a?p=2 HTTP/1.1" "tea" - -`
)

func TestEveryFormatOfLogGivesTheSameRequest(t *testing.T) {
	const earlier = `- - - [03/Mar/2026:08:00:00 +0000] "GET / HTTP/1.1" 200 1` + "\n"
	for _, line := range []string{
		caddyLine, balancerLine, "https " + balancerLine + ` "Root=1-0-0" "-"`,
		`- - - [2026-03-03T09:00:00.25+01:00] "GET /a?p=2 HTTP/2.0" 404 0 "-" "tea" 0.1`,
		`{"DownstreamStatus":404,"RequestMethod":"GET","RequestPath":"/a?p=2","StartUTC":"2026-03-03T08:00:00.25Z","request_User-Agent":"tea","time":"2026-03-03T08:00:09Z"}`,
		`{"time_local":"03/Mar/2026:08:00:00 +0000","msec":"1772524800.250","request":"GET /a?p=2 HTTP/1.1","status":"404","http_referer":"","http_user_agent":"tea"}`,
		`{"uri":"/rewritten","request_uri":"/a?p=2","args":"p=2","request_method":"GET","status":404,"timestamp":1772524800250,"agent":"tea"}`,
		`{"method":"GET","path":"/a","query":"p=2","status":"404","time":"2026-03-03T08:00:00.25Z","user_agent":"tea","request_body":"-"}`,
	} {
		r, notes := read(t, earlier+line, Consent{}, "{GET / map[]  200}", "{GET /a?p=2 map[User-Agent:[tea]]  404}")
		if notes != "" || len(r.Times) != 2 || r.Times[1] != time.Second/4 {
			t.Errorf("%s: times %v, notes %q", line, r.Times, notes)
		}
	}
}

func TestLoggedWriteIsSentOnlyIfItsBodyIsKnown(t *testing.T) {
	caddyPost := strings.Replace(caddyLine, "GET", "POST", 1)
	_, notes := read(t, `- - - [03/Mar/2026:08:00:00 +0000] "POST /lost HTTP/1.1" 200 1
- - - [03/Mar/2026:08:00:00 +0000] "DELETE /a HTTP/1.1" 204 0
{"ts":1772524800,"request":"PUT /b HTTP/1.1","status":200,"request_body":"{\"n\":1}","content_type":"application/json"}
{"ts":1772524800,"request":"PUT /lost HTTP/1.1","status":200,"request_body":""}
`+caddyPost+"\n"+strings.Replace(caddyPost, `"bytes_read":0`, `"bytes_read":7`, 1), everything,
		"{DELETE /a map[]  204}", `{PUT /b map[Content-Type:[application/json]] {"n":1} 200}`, "{POST /a?p=2 map[User-Agent:[tea]]  404}")
	says(t, notes, "body was not recorded whole were left out: 3 of 6")
}

func TestLoggedLinesThatCannotBeSentAreCounted(t *testing.T) {
	_, notes := read(t, strings.Join([]string{
		strings.Replace(caddyLine, `"User-Agent":["tea"]`, `"Cookie":["REDACTED"]`, 1),
		`{"level":"info","msg":"serving"}`,
		caddyLine[:len(caddyLine)-9],
		`- - - [03/Mar/2026:08:00:00 +0000] "GET /a b HTTP/1.1" 400 0`,
		`- - - [03/Mar/2026:08:00:00 +0000] "GET /live HTTP/1.1" 101 0`,
		strings.Replace(caddyLine, "text/html", eventStream, 1),
	}, "\n"), everything, "{GET /a?p=2 map[]  404}")
	says(t, notes, "3, the first at line 2", "tunnels, were left out: 1 of 3", "never end, were left out: 1 of 3", "redacted were left out of their requests (Cookie)")
}
