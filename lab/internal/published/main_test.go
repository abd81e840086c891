package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRewriteReplacesOnlyTheTables(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, kind := range map[string]string{"compare": "turns", "workers": "sweep", "queues": "sweep"} {
		data, err := os.ReadFile("../../result/testdata/" + kind + "-v1.json")
		if err != nil {
			t.Fatal(err)
		}
		write(name+".json", string(data))
	}
	write("page.md", "top\n"+begin+"stale\n"+end+"bottom\n")

	if err := rewrite(dir, filepath.Join(dir, "page.md")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(filepath.Join(dir, "page.md"))
	page := string(data)
	if !strings.HasPrefix(page, "top\n"+begin) || !strings.HasSuffix(page, end+"bottom\n") || strings.Contains(page, "stale") ||
		!strings.Contains(page, "| `buffer-1k` | pays, ") ||
		!strings.Contains(page, "| `buffer-1k` | allocated | 1,024 B / 0 B | 1.05 KiB / 0 B / 0 B |") {
		t.Errorf("got:\n%s", page)
	}
}
