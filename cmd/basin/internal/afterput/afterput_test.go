package afterput

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/lab/cli"
)

// The tests that build with the stand-in are in the integration module.

func TestPackagesAreFoundAmongFlags(t *testing.T) {
	for args, want := range map[string]string{
		"":                                  "",
		"-v -run X ./a ./b -count 2":        "./a ./b",
		"--tags x -mod=vendor -short ./...": "-tags=x -mod=vendor ./...",
		"./a -test.run X -tags y":           "-tags=y ./a",
		"./a -update golden -tags y":        "-tags=y ./a",
		"-own value":                        "",
		"./a -v argument":                   "./a",
		"./a -args -tags y":                 "./a",
		"-race=true -run":                   "",
	} {
		if flags, patterns, err := selection(strings.Fields(args)); strings.Join(append(flags, patterns...), " ") != want || err != nil {
			t.Errorf("%q selects %q %q, %v; want %q", args, flags, patterns, err, want)
		}
	}
	if _, _, err := selection([]string{"-race=false"}); err == nil {
		t.Error("-race=false is accepted")
	}
}

const program = `package m
type cache struct{ pool sync.Pool }
func (c *cache) free(b *bytes.Buffer) { c.pool.Put(b) }
func render() {
	var pages cache
	defer pages.free(b)
}
`

// race returns a report as the detector prints it, whose earlier access was
// made in the given function.
func race(earlier string) string {
	dir, _ := filepath.Abs("/m")
	root, _ := filepath.Abs("/go")
	return fmt.Sprintf(`==================
WARNING: DATA RACE
Read at 0x00c0000d4040 by goroutine 10:
  bytes.(*Buffer).Len()
      %[3]s/src/bytes/buffer.go:8 +0x0
  example.com/m.TestRender()
      %[2]s/m_test.go:11 +0x29
  testing.tRunner()
      %[3]s/src/testing/testing.go:2036 +0x21c

Previous write at 0x00c0000d4040 by goroutine 11:
  %[1]s()
      %[3]s/src/runtime/basin.go:34 +0x1
  example.com/m.(*cache).free()
      %[2]s/m.go:3 +0x46
  example.com/m.render.deferwrap1()
      %[2]s/m.go:6 +0x46
  runtime.deferreturn()
      %[3]s/src/runtime/panic.go:668 +0x5d
  example.com/m.render()
      %[2]s/m.go:7 +0x1d9

Goroutine 10 (running) created at:
  main.main()
      _testmain.go:48 +0x164
==================
`, earlier, filepath.ToSlash(dir), filepath.ToSlash(root))
}

const (
	reworded = `basin: use after Put
    pool:  pages.pool, declared at m.go:5
    Put:   m.go:3 in m.(*cache).free
           m.go:6 in m.render
    read:  m_test.go:11 in m.TestRender, calling bytes.(*Buffer).Len
    The value may have a new user by now. Put it back after its last use.
`
	raceFailure   = "--- FAIL: TestRender\n    testing.go:1: race detected during execution of test\n"
	misuseFailure = "--- FAIL: TestRender\n    testing.go:1: a pool was misused during this test\n"
)

// filter returns what is printed when go test prints stdout and stderr, in
// small pieces.
func filter(stdout, stderr string) (printed string, o *output) {
	var b strings.Builder
	src := &source{read: func(name string) ([]byte, error) {
		if filepath.Base(name) == "m.go" {
			return []byte(program), nil
		}
		return nil, fs.ErrNotExist
	}}
	src.dir, _ = filepath.Abs("/m")
	src.goroot, _ = filepath.Abs("/go")
	src.packages = map[string]*packages.Package{
		"example.com/m":      {PkgPath: "example.com/m", Name: "m", Dir: src.dir, Module: &packages.Module{Main: true}},
		"example.com/pgx/v5": {PkgPath: "example.com/pgx/v5", Name: "pgx", Module: new(packages.Module)},
	}
	for _, std := range []string{"bytes", "runtime", "testing"} {
		src.packages[std] = &packages.Package{PkgPath: std, Name: std, Dir: filepath.Join(src.goroot, "src", std)}
	}
	o = newOutput(cli.Streams{Out: &b, Err: &b}, func(out []byte) error {
		if bytes.HasPrefix(out, []byte("# runtime\n")) {
			return errors.New("the toolchain is not understood")
		}
		return nil
	}, src)
	for _, stream := range []struct {
		text string
		w    lineWriter
	}{{stdout, lineWriter{line: o.stdout}}, {stderr, lineWriter{line: o.stderr}}} {
		for piece := range strings.SplitAfterSeq(stream.text, " ") {
			_, _ = stream.w.Write([]byte(piece))
		}
		stream.w.flush()
	}
	o.flush()
	return b.String(), o
}

func TestStandInsRacesAreReworded(t *testing.T) {
	ours, ordinary := race(markValue), race("example.com/m.other")
	for in, want := range map[string]string{
		ours + raceFailure + "Found 1 data race(s)\n": reworded + misuseFailure,
		ours + ours + raceFailure + ours:              reworded + misuseFailure + "basin: the same misuse again, of the Put at m.go:6\n",
		ours + ordinary + raceFailure:                 reworded + ordinary + raceFailure,
		ordinary + "FAIL\tm\n" + ours + raceFailure:   ordinary + "FAIL\tm\n" + reworded + misuseFailure,
		"unfinished" + ours:                           "unfinished\n" + reworded,

		strings.Replace(ours, "\n\n", "\nlogged meanwhile\n\n", 1): "logged meanwhile\n" + reworded,
	} {
		if got, o := filter(in, ""); got != want || !errors.Is(o.verdict(nil), cli.ErrReported) {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestAReportLeadsWithTheUsersFramesAndNamesPackagesAsTheSourceDoes(t *testing.T) {
	in := strings.Replace(race(markValue), "  example.com/m.TestRender()", "  example.com/pgx/v5.(*Rows).Scan()\n      /mod/rows.go:7 +0x1\n  example.com/m.TestRender()", 1)
	const want = "    read:  m_test.go:11 in m.TestRender\n      via  /mod/rows.go:7 in pgx.(*Rows).Scan, calling bytes.(*Buffer).Len\n"
	if got, _ := filter(in, ""); !strings.Contains(got, want) {
		t.Errorf("got:\n%s", got)
	}
}

func TestOnePutGivesOneReportHoweverManyUsesFollow(t *testing.T) {
	elsewhere := strings.Replace(race(markValue), "m_test.go:11", "m_test.go:12", 1)
	if got, _ := filter(race(markValue)+elsewhere, ""); got != reworded {
		t.Errorf("got:\n%s", got)
	}
	// The helper's own Put is on the same line in both.
	otherCaller := strings.Replace(race(markValue), "m.go:6", "m.go:5", 1)
	if got, _ := filter(race(markValue)+otherCaller, ""); strings.Count(got, "use after Put") != 2 {
		t.Errorf("got:\n%s", got)
	}
}

func TestTrimmedPathsAreRestored(t *testing.T) {
	trimmed := regexp.MustCompile(`(?m)^      \S*/(go/src|m)/`).ReplaceAllStringFunc(race(markValue), func(s string) string {
		if strings.HasSuffix(s, "/m/") {
			return "      example.com/m@v1.0.0/"
		}
		return "      "
	})
	if got, _ := filter(trimmed, ""); got != reworded {
		t.Errorf("got:\n%s\nfrom:\n%s", got, trimmed)
	}
}

func TestOtherOutputIsUntouched(t *testing.T) {
	for _, text := range []string{
		race("example.com/m.other") + raceFailure,
		race(markValue)[:200],
		fence + fence + "heading\n" + fence,
		`{"Action":"a test's own"}` + "\n\xff\r\nno newline",
	} {
		if got, o := filter(text, ""); got != text || o.verdict(nil) != nil {
			t.Errorf("got:\n%s\nwant:\n%s", got, text)
		}
	}
}

func TestEventsOfPackagesMayInterleave(t *testing.T) {
	event := func(pkg, text string) string {
		quoted, _ := json.Marshal(text)
		return fmt.Sprintf(`{"Action":"output","Package":%q,"Output":%s,"Later":1}`+"\n", pkg, quoted)
	}
	var in, want string
	for line := range strings.Lines(race(markValue)) {
		in += event("other", "text\n") + event("m", line)
		want += event("other", "text\n")
	}
	for line := range strings.Lines(reworded) {
		want += event("m", line)
	}
	if got, _ := filter(in, ""); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestOnlyTheUsersBuildErrorsAreShown(t *testing.T) {
	const users = "# m\nm.go:1: undefined: x\n"
	if got, o := filter("", users); got != users || o.blamed != nil {
		t.Errorf("got %q and %v", got, o.blamed)
	}
	if got, o := filter("", "# runtime\nbasin.go:1: undefined: x\nmore\n"); got != "" || o.blamed == nil {
		t.Errorf("got %q and %v", got, o.blamed)
	}
}
