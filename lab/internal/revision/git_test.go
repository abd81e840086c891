package revision

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"
	"time"
)

func TestTheDifferenceTurnsTheWorkingTreeIntoTheCommit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(files map[string]string) {
		for name, text := range files {
			must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
			must(os.WriteFile(filepath.Join(root, name), []byte(text), 0o666))
		}
	}
	git := func(args ...string) {
		_, err := repository{root}.git(t.Context(), "", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		must(err)
	}
	write(map[string]string{
		".gitignore": "generated\n", "sub/changed é.go": "old\n\x00", "emptied": "", "deleted": "gone",
		"touched": "same", "unstaged": "same", "became": "a file",
	})
	git("init")
	git("add", ".")
	git("commit", "-m", "Begin")
	must(os.Remove(filepath.Join(root, "deleted")))
	must(os.Remove(filepath.Join(root, "became")))
	must(os.Chtimes(filepath.Join(root, "touched"), time.Time{}, time.Unix(1e9, 0)))
	write(map[string]string{"sub/changed é.go": "new", "emptied": "new", "staged": "new", "untracked": "new", "generated": "new", "became/dir": "new"})
	git("add", "staged")
	git("rm", "--cached", "unstaged")

	t.Chdir(filepath.Join(root, "sub"))
	repo, err := openRepository(t.Context())
	must(err)
	commit, err := repo.resolve(t.Context(), "HEAD")
	must(err)
	diff, err := repo.difference(t.Context(), commit)
	must(err)
	want := make(map[string][]byte)
	for name, contents := range map[string][]byte{
		"sub/changed é.go": []byte("old\n\x00"), "emptied": {}, "deleted": []byte("gone"), "became": []byte("a file"),
		"staged": nil, "untracked": nil,
	} {
		want[filepath.Join(root, name)] = contents
	}
	if !reflect.DeepEqual(diff.files, want) {
		t.Errorf("the difference is %q, want %q", diff.files, want)
	}
	if _, err := repo.resolve(t.Context(), "--all"); err == nil {
		t.Error("a flag passes for a revision")
	}
}
