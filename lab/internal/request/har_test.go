package request

import (
	"io"
	"mime/multipart"
	"strings"
	"testing"
)

// harOf returns a file with a plain request, and then the entry that has these members.
func harOf(creator, members string) string {
	return `{"log": {"creator": {"name": "` + creator + `"}, "entries": [
{"request": {"method": "GET", "url": "http://a.test/"}, "serverIPAddress": "::1"}, {` + members + `}]}}`
}

const (
	plainRequest = "{GET / map[]  0}"
	get          = `"request": {"method": "GET", "url": "http://a.test/x"}, `
)

func withHeaders(headers string) string {
	return `"request": {"method": "GET", "url": "http://a.test/x", "headers": [` + headers + `]}`
}

func post(members string) string {
	return `"request": {"method": "POST", "url": "http://a.test/x", ` + members + `}`
}

func TestWhatCannotBeSentAsTheBrowserDidIsLeftOutAndCounted(t *testing.T) {
	const multipartForm = `"postData": {"mimeType": "multipart/form-data; boundary=b", "params": `
	for _, c := range []struct {
		creator, members string
		why              reason
	}{
		{"WebInspector", get + `"_fromCache": "disk"`, stayedLocal},
		{"WebInspector", get + `"response": {"status": 200, "_fetchedViaServiceWorker": true}`, stayedLocal},
		{"WebInspector", get + `"response": {"status": 0, "_error": "net::ERR_BLOCKED_BY_CLIENT"}`, stayedLocal},
		{"WebKit Web Inspector", get + `"_fetchType": "Memory Cache"`, stayedLocal},
		{"Firefox", get + `"response": {"status": 200, "headersSize": 0}`, stayedLocal},
		{"", get + `"response": {"status": 101}`, notHTTP},
		{"", withHeaders(`{"name": "upgrade", "value": "WebSocket"}`), notHTTP},
		{"", get + `"response": {"content": {"mimeType": "text/event-stream; charset=utf-8"}}`, endless},
		{"", withHeaders(`{"name": "Accept", "value": "text/event-stream"}`), endless},
		{"", post(`"bodySize": 9`), noBody},
		{"", post(`"headers": [{"name": "content-length", "value": "900"}], "postData": {"text": "cut"}`), noBody},
		{"", post(`"headers": [{"name": "Content-Encoding", "value": "gzip"}], "postData": {"text": "unpacked"}`), noBody},
		{"", post(`"postData": {"text": "?", "encoding": "base64"}`), noBody},
		{"", post(multipartForm + `[{"name": "f", "fileName": "a.png"}]}`), noBody},
		{"", post(multipartForm + `[{"name": "f", "value": "(binary)"}]}`), noBody},
	} {
		_, notes := read(t, harOf(c.creator, c.members), everything, plainRequest)
		says(t, notes, reasons[c.why].what+" were left out: 1 of 2 requests.")
	}
}

func TestOddFieldsDoNotCostARequest(t *testing.T) {
	for members, want := range map[string]string{
		get + `"response": {"status": "404"}`:                                       "{GET /x map[]  404}",
		get + `"response": {"status": 304}, "_fetchType": "Disk Cache"`:             "{GET /x map[]  304}",
		get + `"response": null, "startedDateTime": 5, "_fromCache": false`:         "{GET /x map[]  0}",
		withHeaders(`{"name": "Dnt", "value": 1}`):                                  "{GET /x map[Dnt:[1]]  0}",
		withHeaders(`{"name": "Upgrade", "value": "h2c"}`):                          "{GET /x map[]  0}",
		post(`"bodySize": -1, "headers": {}, "postData": ""`):                       "{POST /x map[]  0}",
		post(`"postData": {"text": "AP8=", "encoding": "base64"}`):                  "{POST /x map[] \x00\xff 0}",
		post(`"bodySize": 1, "postData": {"text": "é", "params": [{"name": "x"}]}`): "{POST /x map[] é 0}",
	} {
		if _, notes := read(t, harOf("", members), everything, plainRequest, want); notes != "" {
			t.Errorf("%s: %s", members, notes)
		}
	}
	odd := withHeaders(`{"name": "GET /Talk", "value": "Tea HTTP/1.1"}, {"name": "Accept", "value": "*/*"}`)
	_, notes := read(t, harOf("", odd), everything, plainRequest, "{GET /x map[Accept:[*/*]]  0}")
	says(t, notes, "left out of their requests (GET /Talk)")
}

func TestFormGivenAsFieldsArrivesWithThem(t *testing.T) {
	r, _, err := ReadRecording(write(t, "form.har", harOf("", post(`"bodySize": 150, "postData": {"mimeType": "multipart/form-data; boundary=edge",
"params": [{"name": "n", "value": 2}, {"name": "f", "fileName": "a.txt", "value": "tea"}]}`))), everything)
	if err != nil {
		t.Fatal(err)
	}
	form, err := multipart.NewReader(strings.NewReader(r.At(1).Body), "edge").ReadForm(1 << 10)
	if err != nil {
		t.Fatal(err)
	}
	file, _ := form.File["f"][0].Open()
	if text, _ := io.ReadAll(file); form.Value["n"][0] != "2" || form.File["f"][0].Filename != "a.txt" || string(text) != "tea" {
		t.Errorf("got %q", r.At(1).Body)
	}
}
