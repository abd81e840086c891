package userbench

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestTheCauseOfAFailureIsFound(t *testing.T) {
	for output, want := range map[string]string{
		"noise\n--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\n        a_test.go:3: no\n--- FAIL: TestC\nFAIL\n": "TestA/b: a_test.go:3: no",
		"BenchmarkA-2 \t--- FAIL: BenchmarkA-2\n    a_test.go:3: no\n":                                                    "BenchmarkA-2: a_test.go:3: no",
		"BenchmarkA-2 \tpanic: boom\n\ngoroutine 1\n":                                                                     "BenchmarkA-2 panic: boom",
		"flag provided but not defined: -x\nUsage of a.test:\n":                                                           "flag provided but not defined: -x",
		strings.Repeat("long", 1000) + "\nno database\n":                                                                  "no database",
	} {
		var f failureFinder
		for chunk := range slices.Chunk([]byte(output), 7) {
			_, _ = f.Write(chunk)
		}
		if got := cmp.Or(f.failure, f.usage, f.last); got != want {
			t.Errorf("%.80q gives %q, want %q", output, got, want)
		}
	}
}

func TestTheFirstComplaintStandsOnOneLine(t *testing.T) {
	got := complaint("go: downloading x v1\n# p\na.go:1: wrong call\n\thave ()\n\twant (int)\na.go:2: more\n")
	if want := "a.go:1: wrong call have () want (int)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTitlesSayNoMoreThanTellsThemApart(t *testing.T) {
	in := func(path, name string) Benchmark {
		return Benchmark{Name: "B", Binary: &Binary{Package: &Package{ImportPath: path, Name: name}}}
	}
	all := []Benchmark{in("x/a", "a"), in("x/b", "b"), in("y/b", "b")}
	if got := slices.Concat(Titles(all[:1]), Titles(all)); !slices.Equal(got, []string{"B", "a.B", "x/b.B", "y/b.B"}) {
		t.Errorf("the titles are %q", got)
	}
}
