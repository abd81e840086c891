package result

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// The files in testdata were saved by earlier versions, all but the last by the
// first release, and between them have every field that it wrote. Never
// regenerate them.
var fixtures = []string{
	"testdata/compare-v1.json", "testdata/sweep-v1.json",
	"testdata/faults-v1.json", "testdata/reject-v1.json", "testdata/unsteady-v1.json",
	"testdata/turns-v1.json",
}

func load(t testing.TB, name string) (string, *File) {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	f, err := Read(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data), f
}

// holds reports whether the JSON value got has everything that want has.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for name, w := range want {
			if g, ok := got[name]; !ok || !holds(g, w) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		return slices.EqualFunc(got, want, holds)
	}
	return got == want
}

func TestFormatOneOpensWithNothingLost(t *testing.T) {
	for _, name := range fixtures {
		saved, f := load(t, name)
		again, err := f.JSON()
		var got, want any
		if err := errors.Join(err, json.Unmarshal(again, &got), json.Unmarshal([]byte(saved), &want)); err != nil {
			t.Fatal(err)
		}
		if !holds(got, want) {
			t.Errorf("%s lost or changed a field", name)
		}
	}
}

func encodeUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFileOpensHoweverItWasSaved(t *testing.T) {
	text, want := load(t, fixtures[0])
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, variant := range map[string]string{
		"BOM":           "\uFEFF" + text,
		"CRLF":          crlf,
		"UTF-16LE":      encodeUTF16(binary.LittleEndian, crlf),
		"UTF-16BE":      encodeUTF16(binary.BigEndian, text),
		"blank lines":   "\n\n" + text + "\n\n",
		"a later field": strings.Replace(text, "{", `{"later": [1],`, 1),
	} {
		if got, err := Parse([]byte(variant)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the result differs, error %v", name, err)
		}
	}
}

func TestBadFileNamesItsCause(t *testing.T) {
	text, _ := load(t, fixtures[1])
	for _, tt := range []struct{ contents, cause string }{
		{"", "empty"},
		{text[:len(text)/2], "truncated"},
		{text + text, "more text follows"},
		{"{\n\n oops}", "invalid JSON on line 3"},
		{"<!doctype html>", "not a Basin result"},
		{"\x1f\x8b\x08", "not a Basin result"},
		{`[1]`, "not a Basin result"},
		{`{"name": "package.json"}`, "not a Basin result"},
		{`{"format": "png"}`, "not a Basin result"},
		{`{"format": 2, "points": "changed"}`, "format 2 is newer"},
		{`{"format": 1}`, `either "results" or "points"`},
		{`{"format": 1, "knee": null}`, `either "results" or "points"`},
		{`{"format": 1, "results": [], "points": []}`, `either "results" or "points"`},
		{"{\"format\": 1,\n\"points\": [{\"workers\": \"many\"}]}", "line 2: unexpected string"},
		{`{"format": 1, "results": [null]}`, `no "scenario"`},
		{`{"format": 1, "results": [{"scenario": "a", "verdict": "wins"}]}`, `unknown verdict "wins"`},
		{`{"format": 1, "points": [{}]}`, "0 workers"},
		{`{"format": 1, "points": [], "knee": 4}`, "knee"},
		{`{"format": 1, "points": [], "recommended": {"workers": 4}}`, "recommended"},
	} {
		if _, err := Parse([]byte(tt.contents)); err == nil || !strings.Contains(err.Error(), tt.cause) {
			t.Errorf("%.50q: error %v, want %q", tt.contents, err, tt.cause)
		}
	}
}

func TestOversizedFileIsRefused(t *testing.T) {
	name := filepath.Join(t.TempDir(), "big.json")
	if err := errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, MaxSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(name); err == nil || !strings.Contains(err.Error(), "big.json: the file is over the limit of 64 MiB") {
		t.Errorf("error = %v", err)
	}
}

func TestSmallFileThatWouldFillMemoryIsRefused(t *testing.T) {
	for _, tt := range []struct {
		before, item, after string
		n                   int
		cause               string
	}{
		{`"points": [`, `{},`, `{}]`, maxItems, "limit of 300000 objects"},
		{`"points": [`, `null,`, `{}]`, maxItems, "limit of 300000 objects"},
		{`"points": [{"trials": [`, `0, `, `{}]}]`, maxItems, "limit of 300000 objects"},
		{`"results": [{"scenario": "\"", "arms": [`, `{},`, `{}]}]`, maxItems, "limit of 300000 objects"},
		{`"points": [`, `{"workers": 1},`, `{}]`, maxPoints, "1001 points, over the limit of 1000"},
		{`"warnings": ["`, `{[,`, `"]`, maxItems, `either "results" or "points"`}, // text is not counted
	} {
		_, err := Parse([]byte(`{"format": 1, ` + tt.before + strings.Repeat(tt.item, tt.n) + tt.after + "}"))
		if err == nil || !strings.Contains(err.Error(), tt.cause) {
			t.Errorf("%s%s...: error %v, want %q", tt.before, tt.item, err, tt.cause)
		}
	}
}
