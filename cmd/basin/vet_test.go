package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/poolcheck/vetdriver"
)

// enterVetModule makes a small module the working directory.
func enterVetModule(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOWORK", "off")
	for name, text := range map[string]string{
		"go.mod": "module m\n\ngo 1.26\n",
		"free/free.go": `package free
import "sync"
var pool sync.Pool
func Put(b *[]byte) { pool.Put(b) }`,
		"use/use.go": `package use
import "m/free"
func First(b *[]byte) byte {
	free.Put(b)
	return (*b)[0]
}
func Later(b *[]byte) {
	go print(b)
	free.Put(b)
}`,
		"use/use_test.go":  "package use\n",
		"tested/t.go":      "package tested\n",
		"tested/t_test.go": "package tested\nimport \"m/free\"\nfunc f(b *[]byte) { free.Put(b); free.Put(b) }",
		"unsure/u.go": `package unsure
import "sync"
type T struct{ a, b []byte }
var pool sync.Pool
func Use() { t := pool.Get().(*T); t.a, t.b = append(t.a, 1), append(t.b, 1); t.a, t.b = nil, nil; pool.Put(t) }`,
		"free/tagged.go": "//go:build extra\n\npackage free\nfunc Slice(b []byte) { pool.Put(b) }",
		"broken/b.go":    "package broken\nvar _ = missing\n",
		"syntax/s.go":    "package syntax\nfunc f( {\n",
		"above/a.go":     "package above\nimport _ \"m/broken\"\n",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func runVet(args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = run(append([]string{"vet"}, args...), cli.Streams{Out: &out, Err: &errs})
	return status, out.String(), errs.String()
}

func TestVetStatusAndOutput(t *testing.T) {
	enterVetModule(t)
	for _, tc := range []struct {
		args             string
		status, findings int
		stdout, stderr   string
	}{
		{"./free", 0, 0, "", ""},
		{"./use", 1, 1, "use.go:5:10: b is used after it was put back at use.go:4", ""},
		{"--goroutine ./use", 1, 2, "use.go:9:2: the goroutine started at use.go:8", ""},
		{"--tags extra ./free", 1, 1, "tagged.go:4:24: []byte is not a pointer", ""},
		{"./tested", 1, 1, "t_test.go:3", ""},
		{"--no-tests ./tested", 0, 0, "", ""},
		{"./unsure", 0, 0, "", "2 fields or functions were not fully checked: --unchecked lists them\n"},
		{"--unchecked ./unsure", 0, 0, "", "u.go:3: not checked: the memory in field b"},
		{"./...", 2, 0, "", "b.go:2:9: undefined: missing"},
		{"./syntax", 2, 0, "", "s.go:2:9: expected ')'"},
		{"./above", 2, 0, "", "b.go:2:9: undefined: missing"},
		{"./absent", 2, 0, "", "absent"},
		{"", 2, 0, "", "no Go files"},
	} {
		status, stdout, stderr := runVet(strings.Fields(tc.args)...)
		if status != tc.status || strings.Count(stdout, "\n") != tc.findings || !strings.Contains(stdout, tc.stdout) ||
			!strings.Contains(stderr, tc.stderr) || tc.stderr == "" && stderr != "" {
			t.Errorf("basin vet %s: status %d\nstdout: %s\nstderr: %s\nwant %+v", tc.args, status, stdout, stderr, tc)
		}
	}
}

func TestVetSaysThatItNeedsTheGoCommand(t *testing.T) {
	t.Setenv("PATH", "")
	if status, _, stderr := runVet(); status != 2 || !strings.Contains(stderr, "go command required") {
		t.Errorf("status %d, stderr: %s", status, stderr)
	}
}

func TestVetPrintsJSON(t *testing.T) {
	enterVetModule(t)
	if status, stdout, _ := runVet("--json", "./free"); status != 0 || stdout != "[]\n" {
		t.Errorf("clean package: status %d, output %q", status, stdout)
	}
	status, stdout, _ := runVet("--json", "./use")
	var got []vetdriver.Finding
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || status != 1 || len(got) != 1 {
		t.Fatalf("status %d, error %v, output %s", status, err, stdout)
	}
	if f := got[0]; f.File != filepath.Join("use", "use.go") || f.Line != 5 || f.Check != "use-after-put" {
		t.Errorf("got %+v", f)
	}
}

func TestVetRunsUnderGoVet(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the command")
	}
	tool := filepath.Join(t.TempDir(), "basin.exe")
	if out, err := exec.Command("go", "build", "-o", tool, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	enterVetModule(t)
	out, err := exec.Command("go", "vet", "-vettool="+tool, "-poolcheck.goroutine", "./free", "./use").CombinedOutput()
	if text := string(out); err == nil || strings.Count(text, ".go:") != 4 ||
		!strings.Contains(text, "b is used after") || !strings.Contains(text, "the goroutine") {
		t.Errorf("go vet: %v\n%s", err, out)
	}
}

const beforeFix = `package fix

import (
	"hash"
	"hash/fnv"
	"sync" // for Pool
)

var pool, hashes = sync.Pool{}, sync.Pool{New: func() any { return fnv.New32() }}

func First(last *[]byte) []byte {
	b := pool.Get().(*[8]byte)
	defer pool.Put(b)
	*last = b[4:]
	return b[:1] // é
}

func Sum(data []byte) []byte {
	h := hashes.Get().(hash.Hash) // taken
	defer hashes.Put(h)
	h.Write(data)
	return h.Sum(nil)
}

func Late(b *[8]byte) []byte {
	pool.Put(b)
	return b[:]
}
`

func TestVetFixesWhatIsCertainAndReportsTheRest(t *testing.T) {
	want := strings.NewReplacer("import (\n", "import (\n\t\"bytes\"\n", "b[4:]", "bytes.Clone(b[4:])",
		"b[:1]", "bytes.Clone(b[:1])", "// taken\n", "// taken\n\th.Reset()\n").Replace(beforeFix)
	enterVetModule(t)
	for _, saved := range []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("\n", "\r\n", "package", "\ufeffpackage")} {
		if err := os.WriteFile("fix.go", []byte(saved.Replace(beforeFix)), 0o666); err != nil {
			t.Fatal(err)
		}
		status, stdout, stderr := runVet("--fix")
		if status != 1 || !strings.HasPrefix(stdout, "fix.go:29:") || strings.Count(stdout, "\n") != 1 || strings.Count(stderr, "fixed") != 3 {
			t.Errorf("status %d\nstdout: %s\nstderr: %s", status, stdout, stderr)
		}
		if got, _ := os.ReadFile("fix.go"); string(got) != saved.Replace(want) {
			t.Errorf("the file is now:\n%q", got)
		}
	}
}
