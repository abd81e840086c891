package overlay

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func find(t *testing.T) *Toolchain {
	t.Helper()
	tool, err := Find(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return tool
}

func apply(t *testing.T, tool *Toolchain, p Patch) *Build {
	t.Helper()
	b, err := tool.Apply(p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o777); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want one with %q", err, text)
	}
}

func TestPoolIsRenamedAndKeepsItsLines(t *testing.T) {
	b := apply(t, find(t), Patch{PoolFields: "extra int"})
	name := filepath.Join(b.GOROOT, "src", "sync", "pool.go")
	before, _ := os.ReadFile(name)
	after, err := b.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{") basinGet() any", ") basinPut(x any)", "extra int}"} {
		if !bytes.Contains(after, []byte(want)) {
			t.Errorf("the patched pool lacks %q", want)
		}
	}
	if nl := []byte("\n"); bytes.Count(before, nl) != bytes.Count(after, nl) {
		t.Error("the number of lines changed")
	}
}

func TestEditsChangeOnlyTheirDeclaration(t *testing.T) {
	const src = "package p\nfunc (*T) f() { g() }\nfunc f() { g() }\n"
	for edit, want := range map[Edit]string{
		{Decl: "T.f", New: "h()"}:           "package p\nfunc (*T) f() {h(); g() }\nfunc f() { g() }\n",
		{Decl: "f", Old: "g()", New: "h()"}: "package p\nfunc (*T) f() { g() }\nfunc f() { h() }\n",
	} {
		if got, err := edit.apply([]byte(src)); string(got) != want {
			t.Errorf("%+v gives %q, %v; want %q", edit, got, err, want)
		}
	}
	_, err := Edit{File: "p.go", Decl: "f", Old: "k()"}.apply([]byte(src))
	wantError(t, err, "f in p.go lacks k()")
}

func TestGoCommandSeesThePatchInADownloadedToolchain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	tool := find(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	tool.GOMODCACHE = filepath.Dir(tool.GOROOT)
	b := apply(t, tool, Patch{Files: map[string][]byte{"sync/added.go": Source([]byte("//go:build ignore\n\npackage sync\n"))}})
	out, err := b.Command(t.Context(), "list", "-f", "{{.Dir}} {{.GoFiles}}", "sync").CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("added.go")) || bytes.HasPrefix(out, []byte(tool.GOROOT)) {
		t.Errorf("go list printed %q, %v; want added.go, outside %s", out, err, tool.GOROOT)
	}
	if again := apply(t, tool, Patch{}); again.GOROOT != b.GOROOT {
		t.Errorf("the root moved from %s to %s, which empties the build cache", b.GOROOT, again.GOROOT)
	}
}

func TestUsersOverlayIsMerged(t *testing.T) {
	tool := find(t)
	write(t, filepath.Join(tool.Dir, "my overlay.json"), `{"Replace": {"a.go": "b.txt", "hidden.go": ""}}`)
	write(t, filepath.Join(tool.Dir, "b.txt"), "package a")
	write(t, filepath.Join(tool.Dir, "hidden.go"), "package a")
	tool.GOFLAGS = `-tags=x '-overlay=my overlay.json'`
	b := apply(t, tool, Patch{})
	if got, err := b.ReadFile(filepath.Join(tool.Dir, "a.go")); string(got) != "package a" {
		t.Errorf("a.go reads as %q, %v", got, err)
	}
	if _, err := b.ReadFile(filepath.Join(tool.Dir, "hidden.go")); !os.IsNotExist(err) {
		t.Errorf("reading a hidden file gives %v", err)
	}
	_, err := tool.Apply(Patch{UserOverlay: "b.txt"})
	wantError(t, err, "cannot read the overlay b.txt")
}

func TestUnsuitableToolchainsAreNamed(t *testing.T) {
	tool := find(t)
	b := apply(t, tool, Patch{})
	wantError(t, b.Blame([]byte("# sync\npool.go:1: undefined: pin\nmore\n")), "does not understand the toolchain")
	if err := b.Blame([]byte("# example.com/sync\na.go:1: undefined: x\n")); err != nil {
		t.Errorf("the user's mistake is blamed on the toolchain: %v", err)
	}

	tool.GOOS, tool.CC = "linux", "no-such-compiler -m64"
	wantError(t, tool.NeedCC(), `"no-such-compiler" is not on the PATH`)

	tool.GOROOT = t.TempDir()
	write(t, filepath.Join(tool.GOROOT, "src", "sync", "pool.go"), "package sync\ntype Pool[T any] = other[T]")
	_, err := tool.Apply(Patch{})
	wantError(t, err, "sync/pool.go does not declare Pool")

	bin := t.TempDir()
	t.Setenv("PATH", bin)
	_, err = Find(t.Context(), "")
	wantError(t, err, "not on the PATH")
	if runtime.GOOS != "windows" {
		write(t, filepath.Join(bin, "go"), "#!/bin/sh\necho '{\"GOVERSION\": \"go1.21.4\"}'\n")
		_, err = Find(t.Context(), "")
		wantError(t, err, "the go command here is go1.21.4")
	}
}

func TestFlagIsCutInEverySpelling(t *testing.T) {
	value, rest := CutFlag(strings.Fields("-overlay a -v --overlay=b ./... -args -overlay c"), "overlay")
	if want := strings.Fields("-v ./... -args -overlay c"); value != "b" || !slices.Equal(rest, want) {
		t.Errorf("got %q and %q, want b and %q", value, rest, want)
	}
}
