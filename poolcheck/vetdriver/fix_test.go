package vetdriver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestApplyLeavesAFileAloneUnlessItsEditsFit(t *testing.T) {
	for _, tc := range []struct {
		onDisk        string
		edits         []edit
		want, refusal string
	}{
		{"abcd", []edit{{3, 4, "D"}, {0, 0, "<"}, {0, 0, "<"}}, "<abcD", ""},
		{"abcx", []edit{{0, 1, "A"}}, "abcx", "changed while"},
		{"abcd", []edit{{0, 2, "x"}, {1, 3, "y"}}, "abcd", "overlap"},
	} {
		path := filepath.Join(t.TempDir(), "f.go")
		if err := os.WriteFile(path, []byte(tc.onDisk), 0o666); err != nil {
			t.Fatal(err)
		}
		fixed, err := Apply([]Finding{{}, {Fix: &Fix{path: path, source: []byte("abcd"), edits: tc.edits}}})
		got, _ := os.ReadFile(path)
		refused := err != nil && strings.Contains(err.Error(), tc.refusal) && len(fixed) == 0
		if string(got) != tc.want || refused != (tc.refusal != "") {
			t.Errorf("%+v: the file is %q, the error %v", tc, got, err)
		}
	}
}
