package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/basin/basin/cmd/basin/internal/advise"
	"github.com/basin/basin/lab/cli"
)

// allocsProfile writes a profile in which one line made count objects of 4 KiB.
func allocsProfile(t *testing.T, count int64) string {
	f := &profile.Function{ID: 1, Name: "main.handle", Filename: "app/main.go"}
	loc := []*profile.Location{{ID: 1, Line: []profile.Line{{Function: f, Line: 12}}}}
	p := profile.Profile{
		SampleType: []*profile.ValueType{{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"}},
		Sample:     []*profile.Sample{{Location: loc, Value: []int64{count, count * 4096}}},
		Location:   loc,
		Function:   []*profile.Function{f},
	}
	var buf bytes.Buffer
	if err := p.Write(&buf); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "allocs.pb.gz")
	if err := os.WriteFile(path, buf.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runAdvise(args ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = run(append([]string{"advise"}, args...), cli.Streams{Out: &out, Err: &errOut})
	return status, out.String(), errOut.String()
}

func TestAdviseNamesThePlaceAndThePool(t *testing.T) {
	status, out, _ := runAdvise(allocsProfile(t, 10240))
	for _, want := range []string{"1. main.handle: fixed-size object; use sync.Pool", "   write  v := pool.Get().(*T)\n          *v = T{}\n", "pool.Put(v)", "app/main.go:12", "100.0% of bytes", "at most 40.0 MiB"} {
		if status != 0 || !strings.Contains(out, want) {
			t.Errorf("status %d; want 0 and %q in:\n%s", status, want, out)
		}
	}
}

func TestAdviseReadsStandardInput(t *testing.T) {
	defer func(in *os.File) { os.Stdin = in }(os.Stdin)
	for _, args := range [][]string{nil, {"-"}} {
		var err error
		if os.Stdin, err = os.Open(allocsProfile(t, 10240)); err != nil {
			t.Fatal(err)
		}
		status, out, errOut := runAdvise(args...)
		os.Stdin.Close()
		if status != 0 || !strings.Contains(out, "main.handle") {
			t.Errorf("%q: status %d and:\n%s%s", args, status, out, errOut)
		}
	}
}

func TestAdviseSaysWhenNothingPays(t *testing.T) {
	if status, out, _ := runAdvise(allocsProfile(t, 3)); status != 0 || !strings.Contains(out, "Nothing here is worth pooling.") {
		t.Errorf("status %d and:\n%s", status, out)
	}
}

func TestAdvisePrintsJSON(t *testing.T) {
	_, out, _ := runAdvise("--json", allocsProfile(t, 10240))
	var r advise.Report
	if err := json.Unmarshal([]byte(out), &r); err != nil || len(r.Findings) != 1 || r.Findings[0].Line != 12 {
		t.Errorf("%v in:\n%s", err, out)
	}
}

func TestAdviseRefusesAllIfOneFileIsBad(t *testing.T) {
	status, out, errOut := runAdvise(allocsProfile(t, 10240), "advise.go")
	if want := "basin: advise.go: not a pprof profile, or a truncated one\n"; status != 2 || out != "" || errOut != want {
		t.Errorf("got %d, %q, %q; want 2 and only %q", status, out, errOut, want)
	}
}
