// Package golangci tests poolcheck as a module plugin of golangci-lint.
package golangci

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	linter = "github.com/golangci/golangci-lint/v2"
	// CI installs the same version, so the build finds nearly all of it in the cache.
	version = "v2.15.0"
	plugin  = "github.com/basin/basin/poolcheck"
)

func goIn(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", args[0], err, out, &stderr)
	}
	return out
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// build does what "golangci-lint custom" does, but from the module cache and not from a clone:
// it builds the linter's main package with one more import. Where Basin would raise the
// version of a module that the linter uses, it keeps the linter's, to spare minutes of compiling.
func build(t *testing.T) string {
	dir := t.TempDir()
	root, err := filepath.Abs("../../poolcheck")
	if err != nil {
		t.Fatal(err)
	}
	var module struct{ Dir string }
	var mod struct {
		Require []struct{ Path, Version string }
	}
	if err := json.Unmarshal(goIn(t, dir, "mod", "download", "-json", linter+"@"+version), &module); err != nil {
		t.Fatal(err)
	}
	write(t, dir, map[string]string{
		"go.mod":     read(t, module.Dir, "go.mod"),
		"go.sum":     read(t, module.Dir, "go.sum") + read(t, root, "go.sum"),
		"main.go":    read(t, module.Dir, "cmd", "golangci-lint", "main.go"),
		"plugins.go": `package main; import _ "` + plugin + `/golangci"`,
	})
	if err := json.Unmarshal(goIn(t, dir, "mod", "edit", "-json"), &mod); err != nil {
		t.Fatal(err)
	}
	edit := []string{"mod", "edit", "-module=custom", "-require=" + linter + "@" + version, "-require=" + plugin + "@v0.0.0", "-replace=" + plugin + "=" + root}
	for _, m := range mod.Require {
		edit = append(edit, "-replace="+m.Path+"="+m.Path+"@"+m.Version)
	}
	goIn(t, dir, edit...)
	goIn(t, dir, "build", "-mod=mod", "-ldflags=-s -w", "-o", "custom.exe", ".")
	return filepath.Join(dir, "custom.exe")
}

// manualsConfig returns the .golangci.yml that the manual shows.
func manualsConfig(t *testing.T) string {
	_, rest, _ := strings.Cut(read(t, "../../docs/vet.md"), "# .golangci.yml")
	config, _, _ := strings.Cut(rest, "```")
	return config
}

const (
	helpers = `package free

import "sync"

var pool sync.Pool

func Get() *[]byte { return pool.Get().(*[]byte) }

func Put(b *[]byte) {
	*b = append((*b)[:0], 0)
	pool.Put(b)
}
`
	users = `package use

import "m/free"

func Returned() []byte {
	b := free.Get()
	defer free.Put(b)
	return *b
}

func Silenced(b *[]byte) int {
	free.Put(b)
	return int((*b)[0]) //nolint:poolcheck // on purpose
}
`
)

func TestThePluginReportsAndFixesInGolangciLint(t *testing.T) {
	if testing.Short() {
		t.Skip("builds golangci-lint")
	}
	t.Setenv("GOWORK", "off")
	t.Setenv("GOLANGCI_LINT_CACHE", t.TempDir())
	binary, dir, config := build(t), t.TempDir(), manualsConfig(t)
	write(t, dir, map[string]string{"go.mod": "module m\n\ngo 1.26\n", "free/free.go": helpers, "use/use.go": users})
	lint := func(config string, args ...string) string {
		write(t, dir, map[string]string{".golangci.yml": config})
		cmd := exec.CommandContext(t.Context(), binary, append([]string{"run", "--allow-parallel-runners", "--enable-only=poolcheck"}, args...)...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput() // findings make it fail
		return string(out)
	}

	out := lint(config)
	if strings.Count(out, "(poolcheck)") != 2 || !strings.Contains(out, "use.go:8:2: memory of b is returned") || !strings.Contains(out, "whatever its size") {
		t.Errorf("want the escape across packages, and the optional check:\n%s", out)
	}
	if out := lint(strings.Replace(config, "size-cap", "sizecap", 1)); !strings.Contains(out, `no optional check called "sizecap"`) {
		t.Errorf("with a misspelt setting:\n%s", out)
	}
	out = lint(config, "--fix")
	if got := read(t, dir, "use", "use.go"); !strings.Contains(got, "return bytes.Clone(*b)") || !strings.Contains(got, `"bytes"`) {
		t.Errorf("after --fix:\n%s\n%s", out, got)
	}
}
