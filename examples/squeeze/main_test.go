package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/pprof/profile"
)

var modes = []string{"--no-pool=false", "--no-pool"}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// tree makes 30 files, and returns their directory and the report's byte totals.
func tree(t *testing.T) (dir string, totals []string) {
	dir = t.TempDir()
	var in int
	var out bytes.Buffer
	for i := range 30 {
		data := bytes.Repeat(fmt.Appendf(nil, "line %d\n", i), i*200)
		sub := filepath.Join(dir, fmt.Sprint(i%3))
		check(t, os.MkdirAll(sub, 0o777), os.WriteFile(filepath.Join(sub, fmt.Sprint(i)), data, 0o666))
		zw := gzip.NewWriter(&out)
		n, err := zw.Write(data)
		check(t, err, zw.Close())
		in += n
	}
	return dir, []string{"files        30 in ", fmt.Sprintf("bytes in     %d (", in), fmt.Sprintf("bytes out    %d (", out.Len())}
}

func expect(ctx context.Context, t *testing.T, args []string, status int, texts ...string) {
	t.Helper()
	var out strings.Builder
	if got := run(ctx, args, &out, &out); got != status {
		t.Errorf("%q: status %d, want %d; output:\n%s", args, got, status, &out)
	}
	for _, text := range texts {
		if !strings.Contains(out.String(), text) {
			t.Errorf("%q: no %q in:\n%s", args, text, &out)
		}
	}
}

func TestBothModesReportTheTrueTotals(t *testing.T) {
	dir, totals := tree(t)
	expect(t.Context(), t, []string{dir, "--no-pool"}, 0, totals...)
	expect(t.Context(), t, []string{"--workers=3", dir}, 0, append(totals, "30 completed, limit 3", "writers      30 gets", "buffers      30 gets")...)
}

func TestOnlyALinkGivenAsDirIsFollowed(t *testing.T) {
	dir, totals := tree(t)
	link := filepath.Join(dir, "loop")
	if err := os.Symlink(dir, link); err != nil {
		t.Skip(err)
	}
	check(t, os.Symlink("nowhere", filepath.Join(dir, "dangling")))
	expect(t.Context(), t, []string{link}, 0, totals...)
}

func TestAnUnreadableFileDoesNotStopTheRest(t *testing.T) {
	dir, totals := tree(t)
	locked := filepath.Join(dir, "0", "locked")
	check(t, os.WriteFile(locked, []byte("x"), 0))
	if _, err := os.ReadFile(locked); err == nil {
		t.Skip("this user can read any file")
	}
	for _, mode := range modes {
		expect(t.Context(), t, []string{mode, dir}, 1, append(totals, "locked: permission denied", "1 unreadable")...)
	}
}

func TestAVanishedFileIsReportedAsText(t *testing.T) {
	var warnings strings.Builder
	s := squeezer{console: newConsole(&warnings)}
	s.squeeze(t.Context(), filepath.Join(t.TempDir(), "gone\x1b[2J"), gzip.NewWriter(nil), make([]byte, 1))
	if s.unreadable.Load() != 1 || s.files.Load() != 0 || !strings.Contains(warnings.String(), `gone\x1b[2J`) {
		t.Errorf("%d unreadable, %d done, warnings %q", s.unreadable.Load(), s.files.Load(), &warnings)
	}
}

func TestWrongUsageIsNamed(t *testing.T) {
	for args, want := range map[string]string{
		"no-such-dir":                  "no-such-dir",
		"main.go":                      "main.go is not a directory",
		". ..":                         "give one DIR",
		"--workers=0":                  "at least 1",
		"--nope":                       "not defined",
		"--cpuprofile no-such-dir/p .": "no-such-dir",
	} {
		expect(t.Context(), t, strings.Fields(args), 2, want)
	}
}

func TestInterruptStopsWithAReport(t *testing.T) {
	dir, _ := tree(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, mode := range modes {
		expect(ctx, t, []string{mode, dir}, 130, "interrupted", "files        0 in ", "0 unreadable")
	}
	if _, _, err := new(squeezer).compress(ctx, "main.go", gzip.NewWriter(nil), make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a file in progress ended with %v", err)
	}
}

func TestProfilesAreReadable(t *testing.T) {
	dir, _ := tree(t)
	cpu, mem := filepath.Join(t.TempDir(), "cpu"), filepath.Join(t.TempDir(), "mem")
	expect(t.Context(), t, []string{"--no-pool", "--cpuprofile", cpu, "--memprofile", mem, dir}, 0)
	for _, path := range []string{cpu, mem} {
		data, err := os.ReadFile(path)
		check(t, err)
		_, err = profile.ParseData(data)
		check(t, err)
	}
}

func TestProgressIsErasedBeforeWarningsAndAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		c := console{w: &out, erase: "<"}
		stop := c.showProgress(func() string { return "busy" })
		time.Sleep(150 * time.Millisecond)
		c.warn(errors.New("oops"))
		time.Sleep(100 * time.Millisecond)
		stop()
		if want := "<busy<squeeze: oops\n<busy<"; out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	})
}
