package request

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

const origin = "http://service.test:8080"

func write(t testing.TB, name, contents string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("error %v, want %q", err, cause)
	}
}

// fill returns the requests that a trial would make of each row of a table.
func fill(t *testing.T, target string, headers []string, body, table string) (list []Request, _ error) {
	t.Helper()
	template, err := NewTemplate("", origin+target, headers, body, true)
	if err != nil {
		return nil, err
	}
	if _, err := template.ReadTable(write(t, "rows.csv", table)); err != nil {
		return nil, err
	}
	var copied Template
	if data, err := json.Marshal(template); err != nil || json.Unmarshal(data, &copied) != nil {
		t.Fatal("the template does not survive JSON:", err)
	}
	for n := range copied.Rows.Len() {
		list = append(list, copied.At(int64(n)))
	}
	return list, nil
}

func TestValueIsEscapedForWhereItStands(t *testing.T) {
	const table = "v,n\n\"a/b &\"\"é\"\"<\\?#\",7\n"
	for _, tt := range []struct{ target, header, body, want string }{
		{target: "/x/{{v}}/y?q={{ V }}&n={{n}}#{{no}}", want: "GET /x/a%2Fb%20&%22%C3%A9%22%3C%5C%3F%23/y?q=a%2Fb+%26%22%C3%A9%22%3C%5C%3F%23&n=7 map[] "},
		{header: "x-name: <{{v}}>", want: `GET / map[X-Name:[<a/b &"é"<\?#>]] `},
		{body: `{"q\"":"-{{v}}","n":{{n}}}`, want: `POST / map[Content-Type:[application/json]] {"q\"":"-a/b &\"é\"<\\?#","n":7}`},
		{body: `n={{n}}&v={{v}}`, want: "POST / map[Content-Type:[" + formType + "]] n=7&v=a%2Fb+%26%22%C3%A9%22%3C%5C%3F%23"},
		{body: `<v>{{v}}</v>`, want: `POST / map[Content-Type:[application/xml]] <v>a/b &amp;&#34;é&#34;&lt;\?#</v>`},
		{body: `{{v}}`, want: `POST / map[] a/b &"é"<\?#`},
		{header: "Content-Type: text/plain", body: `["{{v}}"]`, want: `POST / map[Content-Type:[text/plain]] ["a/b &"é"<\?#"]`},
		{body: "@" + write(t, "body.json", asUTF16(`[{{n}}]`)), want: `POST / map[Content-Type:[application/json]] [7]`},
	} {
		var headers []string
		if tt.header != "" {
			headers = append(headers, tt.header)
		}
		list, err := fill(t, tt.target, headers, tt.body, table)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(list[0].Method, " ", list[0].Target, " ", list[0].Header, " ", list[0].Body); got != tt.want {
			t.Errorf("got  %s\nwant %s", got, tt.want)
		}
	}
}

func TestAddressIsEscapedAsABrowserWould(t *testing.T) {
	for target, want := range map[string]string{
		"":                   "/",
		"?q=a b":             "/?q=a%20b",
		"/a b/é|%2F?q=a|%20": "/a%20b/%C3%A9%7C%2F?q=a|%20",
		"/100%?q=5%":         "/100%25?q=5%25",
		"//a/../b \n":        "//a/../b",
	} {
		template, err := NewTemplate("", origin+target, nil, "", false)
		if err != nil || template.At(0).Target != want {
			t.Errorf("%q: got %+v, %v; want %s", target, template, err, want)
		}
	}
}

func TestBodyFileWithoutATableIsSentAsItIs(t *testing.T) {
	const body = "\xff\xfe{{x}}\x00\n"
	template, err := NewTemplate("put", origin, nil, "@"+write(t, "body", body), false)
	if err != nil {
		t.Fatal(err)
	}
	if r := template.At(0); r.Method != http.MethodPut || r.Body != body {
		t.Errorf("got %+v", r)
	}
}

func TestTableReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "id,name,city\n1,Zoë,Oslo\n2,\"Lee, A; B\",Rome\n"
	read := func(table string) ([]Request, error) { return fill(t, "/{{id}}", nil, "{{name}}", table) }
	want, err := read(clean)
	if err != nil || len(want) != 2 || want[1].Body != "Lee, A; B" {
		t.Fatalf("got %+v, %v", want, err)
	}
	tabs := "id\tcity\tname\n1\t\tZoë\n2\t5\" wide\tLee, A; B"
	for name, table := range map[string]string{
		"semicolons":    "sep=;\nid;name;city\n1;Zoë;Oslo\n2;\"Lee, A; B\";Rome\n",
		"tabs":          tabs,
		"UTF-16":        asUTF16(strings.ReplaceAll(tabs, "\n", "\r\n")),
		"BOM":           "\uFEFF" + clean,
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"title":         "\"Accounts, by id\n\nName,,\n" + clean,
		"blank rows":    "\n,,\n" + strings.ReplaceAll(clean, "\n", "\n\n,,\n \n"),
		"letter case":   strings.Replace(clean, "id,name", "ID,Name", 1),
		"spaces":        "id , name\n 1 , Zoë \n2, \"Lee, A; B\"\n",
		"empty columns": ",id,name,\n,1,Zoë,,\n,2,\"Lee, A; B\"\n",
		"total":         clean + "Total,,2\n,,\n",
		"joined":        strings.Replace(clean, "Oslo\n", "Oslo\nid,name,city\n", 1),
	} {
		if got, err := read(table); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestTableWithOnePlaceholderFindsItsHeader(t *testing.T) {
	for table, want := range map[string]string{
		"name\nLee, A\n\" B \"\n":           "Lee, A| B |",
		"Name\n\nid;name\n1;Lee, A\n2;name": "Lee, A|name|",
	} {
		list, err := fill(t, "/", nil, "{{name}}", table)
		var got string
		for _, r := range list {
			got += r.Body + "|"
		}
		if err != nil || got != want {
			t.Errorf("%q: got %q, %v", table, got, err)
		}
	}
}

func TestNumbersNameTheColumnsOfATableWithNoHeader(t *testing.T) {
	for table, want := range map[string]string{
		"ann,red\nann,red\nbob,blue":         "/ann?red /ann?red /bob?blue ",
		"\n;\n1;2,5\n\n2;3\n3;4\n":           "/1?2%2C5 /2?3 /3?4 ",
		"sep=;\n1;2,5\n":                     "/1?2%2C5 ",
		asUTF16("a b\t5\" wide\r\nc\td\r\n"): "/a%20b?5%22+wide /c?d ",
		"\"Lee; A\",red\n":                   "/Lee%3B%20A?red ",
		"1;2,5\n":                            `say which in a first line like "sep=;"`,
		"Users\nann,red\nbob,blue":           `line 1: "Users" looks like a title`,
		"\nUsers,\n,\nann,red\nbob,blue":     `line 2: "Users, " looks like a title`,
		"id,name\n1,ann\n2,bob":              `line 1: "id, name" looks like a title, a header`,
		"root,0\n1,\n2,3":                    "/root?0 /1? /2?3 ",
		"ann,red\nbob\n":                     "line 2: it has 1 cells and the first row has 2",
		"\n,,\n":                             "the table is empty",
	} {
		list, err := fill(t, "/{{1}}?{{2}}", nil, "", table)
		var got string
		for _, r := range list {
			got += r.Target + " "
		}
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v; want %q", table, got, err, want)
		}
	}
	if list, err := fill(t, "/{{2026}}/{{1}}", nil, "", "id,2026\na,b\n"); err != nil || len(list) != 1 || list[0].Target != "/b/a" {
		t.Errorf("with a year for a name: got %v, %v", list, err)
	}
}

func TestWideRowIsRefusedBeforeItIsSplit(t *testing.T) {
	wide := strings.Repeat(",", 8*maxLine)
	for table, line := range map[string]string{
		"id\n1\n2" + wide: "3", "id" + wide + "\n1": "1", "id,x\n\n1" + wide[:maxCells]: "3",
		"id,x\n1" + strings.Repeat(",,,,\"\n\"", maxLine): "2",
	} {
		_, err := fill(t, "/{{id}}", nil, "", table)
		wantError(t, err, "line "+line+": the row is over the limit")
	}
}

func TestBadTableNamesItsLineAndCause(t *testing.T) {
	for table, cause := range map[string]string{
		"":                                  "the table is empty",
		"PK\x03\x04\x00":                    `save the table as "CSV UTF-8"`,
		"id,key\n":                          "no rows below its header",
		"Title\nid;token\n1;a":              `no column is named "key": line 2 has "id, token"`,
		"id,key,KEY\n1,a,b":                 `two columns are named "key"`,
		"id,key\n1,a\n\n2\n":                `line 4: it ends before the column "key"`,
		"T\nid,key,w\n\n,,kg\n1,a,2\n2,b,3": `line 4: ", , kg" looks like a title, a header or units`,
		"id,key,w\nNo.,Key,Weight\n,,kg\n1,a,2\n2,b,3\n3,c,4": `line 2: "No., Key, Weight" looks like`,
		"id,key\n1,a,b\n":            "line 2: it has 3 cells and the header has 2",
		"id,key\n1,a\n2,\"b\n3,c\n":  "line 3: a quoted cell is not closed",
		"id,key\n1,Zo\xeb\n":         "line 2: the text is not UTF-8",
		"id,key\n1,\"a\nHost: b\"\n": "line 2: {{key}} has a line break",
		"id,key\n1,a; admin=1\n":     "line 2: {{key}} has a semicolon",
		"id;key\n1,5;a\n":            `line 2: "1,5" is not a JSON number`,
		"id;key\n007;a\n":            `write "{{id}}" in quotes`,
	} {
		_, err := fill(t, "/", []string{"Cookie: k={{key}}"}, `{"id": {{id}}}`, table)
		wantError(t, err, cause)
	}
}

func TestEmptyCellsAreNotedAndRowsStartAgain(t *testing.T) {
	template, _ := NewTemplate("", origin+"/{{a}}", nil, "", true)
	notes, err := template.ReadTable(write(t, "rows.csv", "a,b\n1,x\n,y\n"))
	if err != nil || len(notes) != 1 || !strings.Contains(notes[0], "1 of the table's 2 rows") || template.At(4).Target != "/1" {
		t.Errorf("notes %q, error %v", notes, err)
	}
}

func TestOversizedFilesAreRefusedUnread(t *testing.T) {
	name := write(t, "big", "")
	if err := os.Truncate(name, maxTable+1); err != nil {
		t.Fatal(err)
	}
	_, err := NewTemplate("", origin, nil, "@"+name, false)
	wantError(t, err, "over the limit of 16 MiB")
	_, err = new(Template).ReadTable(name)
	wantError(t, err, "over the limit of 64 MiB")
	_, _, err = ReadRecording(name, Consent{})
	wantError(t, err, "not an access log")

	full := Rows{Ends: make([]byte, maxRows*endSize)}
	full.add("x")
	wantError(t, checkHeld(&full, &Rows{}), "over the limit of 5000000 requests")
}
