package request

import (
	"compress/gzip"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const accessLog = `10.0.0.1 - - [10/Oct/2025:13:55:37 +0200] "GET /late HTTP/1.1" 404 0
10.0.0.1 - ann [10/Oct/2025:11:55:36 +0000] "GET /a?q=\x22\xC3\xA9\x22 HTTP/1.1" 200 12 "-" "curl [x] \"y\""
shop:443 ::1 - - [10/Oct/2025:13:55:36 +0200] "HEAD http://other.test/b\"c|80% HTTP/2.0" 301 -
10.0.0.1 - - [10/Oct/2025:13:55:36 +0200] "\x16\x03\x01" 400 0 "-" "-"
10.0.0.1 - - [10/Oct/2025:13:55:36 +0200] "CONNECT other.test:443 HTTP/1.1" 400 0 "-" "-"
10.0.0.1 - - [10/Oct/2025:13:55:38 +0200] "DELETE /c HTTP/1.1" 204 0
10.0.0.1 - - [10/Oct/2025:13:55:39 +0200] "GET /cut`

const har = `{"log": {"pages": [{"entries": 1}], "entries": [
{"startedDateTime": "2025-10-10T12:00:00.250Z", "response": {"status": 200, "content": {"text": "x"}},
 "request": {"method": "GET", "url": "https://user:secret@a.test/a?x=1#top", "headers": [
  {"name": ":authority", "value": "a.test"}, {"name": "host", "value": "a.test"}, {"name": "accept", "value": "*/*"},
  {"name": "cookie", "value": "id=secret"}, {"name": "X-API-Key", "value": "secret"}]}},
{"startedDateTime": "2025-10-10T14:00:00.000+02:00", "request": {"method": "POST", "url": "https://b.test/b",
 "postData": {"mimeType": "application/x-www-form-urlencoded", "params": [{"name": "q", "value": "a b"}]}}},
{"request": {"method": "GET", "url": "data:,x"}},
{"request": 5}
]}}`

var everything = Consent{Writes: true, Credentials: true}

func requests(r *Recording) (list []string) {
	for n := range r.Rows.Len() {
		list = append(list, fmt.Sprint(r.At(int64(n))))
	}
	return list
}

func read(t *testing.T, contents string, consent Consent, want ...string) (*Recording, string) {
	t.Helper()
	r, notes, err := ReadRecording(write(t, "recording", contents), consent)
	if err != nil {
		t.Fatal(err)
	}
	if got := requests(r); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return r, strings.Join(notes, "\n")
}

func says(t *testing.T, notes string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(notes, part) {
			t.Errorf("want %q in:\n%s", part, notes)
		}
	}
}

func TestLogIsSortedSpreadOverItsSecondsAndAccountedFor(t *testing.T) {
	r, notes := read(t, accessLog, Consent{}, `{GET /a?q="é" map[User-Agent:[curl [x] "y"]]  200}`, `{HEAD /b"c|80% map[]  301}`, "{GET /late map[]  404}")
	if want := []time.Duration{0, time.Second / 2, time.Second}; !slices.Equal(r.Times, want) {
		t.Errorf("times %v, want %v", r.Times, want)
	}
	says(t, notes, "lines were left out of the recording: 2, the first at line 4", "1 of 5 requests. --replay-writes", "tunnels, were left out: 1 of 5")
}

func TestWritesAndCredentialsAreSentOnlyWhenAskedFor(t *testing.T) {
	_, notes := read(t, har, Consent{}, "{GET /a?x=1 map[Accept:[*/*]]  200}")
	says(t, notes, "(Cookie, X-Api-Key). --replay-credentials", "--replay-writes", "the first at entry 4")

	r, notes := read(t, har, everything,
		"{POST /b map[Content-Type:["+formType+"]] q=a+b 0}",
		"{GET /a?x=1 map[Accept:[*/*] Cookie:[id=secret] X-Api-Key:[secret]]  200}")
	says(t, notes, "several hosts")
	if r.Times[1] != 250*time.Millisecond {
		t.Errorf("times %v", r.Times)
	}
}

func TestVegetaKeepsItsHostHeader(t *testing.T) {
	want := "{GET /caf%C3%A9?w=80% map[Host:[shop.test]]  0}"
	read(t, "GET http://10.0.0.1/café?w=80%\nHost: shop.test\n"+`{"method": "GET", "url": "http://10.0.0.1/café?w=80%", "header": {"Host": ["shop.test"]}}`, Consent{}, want, want)
}

func TestBothFormatsOfVegetaTargetsAreRead(t *testing.T) {
	want := []string{"{GET /a map[]  0}", "{PUT /b map[Authorization:[Bearer x] X-Id:[1 2]] hello 0}"}
	plain := "# targets\nGET http://a.test/a\nPUT http://a.test/b\nX-Id: 1\nx-id:2\nAuthorization: Bearer x\n@" + write(t, "body", "hello") + "\n\nGET\nX-Id: 3\n"
	r, notes := read(t, plain, everything, want...)
	says(t, notes, "2, the first at line 9")
	if r.Times != nil {
		t.Errorf("times %v", r.Times)
	}
	read(t, `{"method": "GET", "url": "http://a.test/a"}
{"method": "PUT", "url": "http://a.test/b", "body": "aGVsbG8=", "header": {"X-Id": ["1", "2"], "Authorization": ["Bearer x"]}}`, everything, want...)
}

func TestRecordingReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, clean := range []string{accessLog, har, "GET http://a.test/a\nX-Id: 1\n"} {
		want, _, err := ReadRecording(write(t, "clean", clean), everything)
		if err != nil {
			t.Fatal(err)
		}
		var packed strings.Builder
		z := gzip.NewWriter(&packed)
		fmt.Fprint(z, clean)
		z.Close()
		for name, contents := range map[string]string{
			"bom": "\uFEFF" + clean, "utf16": asUTF16(strings.ReplaceAll(clean, "\n", "\r\n")),
			"blank": "\n" + strings.ReplaceAll(clean, "\n", " \n\n"), "packed.gz": packed.String(),
		} {
			if got, _, err := ReadRecording(write(t, name, contents), everything); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %.20q differs, with error %v", name, clean, err)
			}
		}
	}
}

func TestOverlongLineIsOneUnreadableLine(t *testing.T) {
	_, notes := read(t, "GET /"+strings.Repeat("a", 3*maxLine)+"\nGET /b", Consent{}, "{GET /b map[]  0}")
	says(t, notes, ": 1, the first at line 1")
}

func TestDeeplyNestedJSONIsRefused(t *testing.T) {
	deep := strings.Repeat("[", maxLine/2)
	for contents, cause := range map[string]string{`{"log": {"entries": ` + deep: "invalid JSON", `{"url": ` + deep: "not an access log"} {
		_, _, err := ReadRecording(write(t, "recording", contents), Consent{})
		wantError(t, err, cause)
	}
}

func TestUselessRecordingNamesItsCause(t *testing.T) {
	for contents, cause := range map[string]string{
		"":                              "no HTTP requests",
		"id,name\n1,Ann\n":              "not an access log",
		`{"time": 1, "request": "/a"}`:  "not an access log",
		"GET /a\rGET /b\r":              "save it with LF or CRLF",
		"POST http://a.test/":           "only with --replay-writes",
		"GET http://a.test/\n@missing":  "on line 1: open missing",
		`{"log": {"entries": [5, {}]}}`: `none of its entries has a "request"`,
		`{"log": {"entries": [{"request": {"method": "GET", "url": "/"}, "_fromCache": "disk"}]}}`: "from its cache",
		"{\"log\": {\n\n]":          "invalid JSON on line 3",
		har + har:                   "more text follows",
		`{"log": {"entries": [{]}}`: "invalid JSON",
		`{"log": {"entries": 1}}`:   "not a HAR file",
	} {
		_, _, err := ReadRecording(write(t, "recording", contents), Consent{})
		wantError(t, err, cause)
	}
}

func TestEveryCutOfAHARFileIsCalledTruncated(t *testing.T) {
	for n := len(`{"log": {`); n < len(har); n++ {
		wantError(t, new(recorder).readHAR(strings.NewReader(har[:n]), 0), "truncated")
	}
}

func FuzzRecordedRequestStaysOnItsHost(f *testing.F) {
	for _, seed := range []string{accessLog, har, caddyLine, balancerLine, "GET //b.test/%\nGET //b.test/x\nGET http://a@b.test@c.test?x\nGET /\\b.test/%zz", `{"method": "GET", "url": "/ HTTP/1.1\r\nHost: b"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		if strings.Contains(strings.ReplaceAll(contents, "@", "\n@"), "\n@/") {
			t.Skip("it may name a file of this machine")
		}
		r, _, err := ReadRecording(write(t, "recording", contents), everything)
		for n := 0; err == nil && n < r.Rows.Len(); n++ {
			request := r.At(int64(n))
			if u := request.URL("http", "service.test"); u.RequestURI() != request.Target || request.Target[0] != '/' || strings.ContainsAny(request.Target, " \r\n") {
				t.Errorf("%q is sent as %q", request.Target, u.RequestURI())
			}
		}
	})
}
