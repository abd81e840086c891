package request

import (
	"errors"
	"os"
	"path/filepath"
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
		`{"method":"GET","path":"/a?p=2","status":"404","time":"2026-03-03 08:00:00.25","user_agent":"t\x65a","request_body":"-"}`,
	} {
		r, notes := read(t, earlier+line, Consent{}, "{GET / map[]  200}", "{GET /a?p=2 map[User-Agent:[tea]]  404}")
		if notes != "" || len(r.Times) != 2 || r.Times[1] != time.Second/4 {
			t.Errorf("%s: times %v, notes %q", line, r.Times, notes)
		}
	}
}

func TestTimeIsReadWithOrWithoutItsTAndZone(t *testing.T) {
	want := time.Date(2026, 3, 3, 8, 0, 0, 25e7, time.UTC)
	for _, s := range []string{
		"2026-03-03 08:00:00.25Z", "2026-03-03T08:00:00.25", "2026/03/03 08:00:00.250", "2026-03-03 08:00:00,250", "2026-03-03 08:00:00.25 UTC",
		"2026-03-03T09:00:00.250+0100", "2026-03-03 09:00:00.25+01", "2026-03-03 07:00:00.25 -01:00", "2026-03-03 09:00:00.25 +0100 CET",
	} {
		if got := parseTime(s); !got.Equal(want) {
			t.Errorf("%s is read as %v", s, got)
		}
	}
	for _, s := range []string{"03/04/2026 08:00:00", "2026-03-03 08:00:00 PM", "2026-03-03 08:00:00 CET", "2026-03-03"} {
		if got := parseTime(s); !got.IsZero() {
			t.Errorf("%s is guessed to be %v", s, got)
		}
	}
}

func TestJSONLogReadsTheSameAsAnArrayOrIndented(t *testing.T) {
	objects := []string{caddyLine, `{"msg":"serving"}`, strings.NewReplacer("/a?", "/b?", "00.25", "01.5").Replace(caddyLine)}
	array := "[" + strings.Join(objects, ",") + "]"
	indent := strings.NewReplacer("{", "{\r\n  ", ",", ",\r\n  ").Replace
	for _, contents := range []string{array, indent(array) + "\n", indent(strings.Join(objects, "\n"))} {
		r, notes := read(t, contents, Consent{}, "{GET /a?p=2 map[User-Agent:[tea]]  404}", "{GET /b?p=2 map[User-Agent:[tea]]  404}")
		if says(t, notes, "1, the first at item 2"); len(r.Times) != 2 || r.Times[1] != 1250*time.Millisecond {
			t.Errorf("times %v", r.Times)
		}
	}
	for n := 2; n < len(array); n++ {
		err := (&recorder{indexes: map[[2]string]int{}}).readJSON(strings.NewReader(array[:n]), true)
		if !errors.Is(err, errTruncated) {
			wantError(t, err, "unexpected end of JSON input") // as Go 1.27 has it between items
		}
	}
	for contents, cause := range map[string]string{
		"[]": "no HTTP requests", `[{"id": 1}]`: "not an access log", "[" + caddyLine + ",{]": "item 2: invalid character",
		`[{"url": "` + strings.Repeat("a", 3*maxLine): "item 1 is over the limit",
	} {
		_, _, err := ReadRecording(write(t, "recording", contents), Consent{})
		wantError(t, err, cause)
	}
}

func TestPathThatIsLoggedApartFromItsQueryIsNoted(t *testing.T) {
	_, notes := read(t, `{"method":"GET","uri":"/a","args":"p=2","status":200}`, Consent{}, "{GET /a?p=2 map[]  200}")
	says(t, notes, "log $request_uri instead")
	read(t, `{"method":"GET","request_uri":"/a","uri":"/index.php","args":"q=/a","status":200}`, Consent{}, "{GET /a map[]  200}")
}

// The logs in testdata were written by nginx 1.22, Caddy 2.11 and Traefik 3.7 for
// the same six requests. Only nginx can log a body, or bytes that are not UTF-8.
func TestLogsOfRealServers(t *testing.T) {
	const (
		page   = `{GET /caf%C3%A9/a%2Fb?w=80%&q="x" map[User-Agent:[tea "1"]]  200}`
		latin  = "{GET /latin?q=\xe9 map[User-Agent:[tea \"1\"]]  200}"
		absent = `{HEAD /missing map[User-Agent:[tea "1"]]  404}`
		post   = `{POST /json map[Content-Type:[application/json] User-Agent:[tea "1"]] {"n":"é"} 200}`
	)
	const ranged = `{GET /range map[Range:[bytes=0-9] User-Agent:[tea "1"]]  200}`
	byNginx := []string{page, latin, absent, post, `{GET /range map[User-Agent:[tea "1"]]  200}`}
	for name, want := range map[string][]string{
		"nginx": byNginx, "nginx-unescaped": byNginx, "caddy": {page, absent, ranged}, "caddy-wall": {page, absent, ranged}, "traefik": {page, absent, ranged},
	} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			r, notes := read(t, string(data), everything, want...)
			if says(t, notes, "never end, were left out: 1 of"); r.Times == nil {
				t.Error("it has no times")
			}
		})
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
		`- - - [03/Mar/2026:08:00:00 +0000] "GET /a?q="bc" HTTP/1.1" 200 0`,
		`- - - [03/Mar/2026:08:00:00 +0000] "GET /live HTTP/1.1" 101 0`,
		strings.Replace(caddyLine, "text/html", eventStream, 1),
	}, "\n"), everything, "{GET /a?p=2 map[]  404}")
	says(t, notes, "4, the first at line 2", "tunnels, were left out: 1 of 3", "never end, were left out: 1 of 3", "redacted were left out of their requests (Cookie)")
}
