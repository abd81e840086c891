package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestWriteReplacesTheFileWhole(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot replace an open file")
	}
	dir := t.TempDir()
	name, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := os.WriteFile(name, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(name, link); err != nil {
		t.Fatal(err)
	}
	reader := must(os.Open(name))
	defer reader.Close()

	if err := Write(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if got := string(must(io.ReadAll(reader))); got != "old" {
		t.Errorf("an earlier reader saw %q, want the old contents", got)
	}
	if got := string(must(os.ReadFile(name))); got != "new" {
		t.Errorf("the link's target holds %q, want the new contents", got)
	}
	if mode := must(os.Stat(name)).Mode(); mode != 0o600 {
		t.Errorf("mode = %v, want the old 0600", mode)
	}
	if files := must(os.ReadDir(dir)); len(files) != 2 {
		t.Errorf("the directory holds %v, want just the file and the link", files)
	}
}

func TestCheckForeseesFailureAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{dir, filepath.Join(dir, "missing", "file")} {
		if Check(name) == nil || Write(name, nil) == nil {
			t.Errorf("%s: Check or Write succeeded", name)
		}
	}
	if err := Check(filepath.Join(dir, "file")); err != nil {
		t.Error(err)
	}
	if files := must(os.ReadDir(dir)); len(files) != 0 {
		t.Errorf("left behind %v", files)
	}
}
