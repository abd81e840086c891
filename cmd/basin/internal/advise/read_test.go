package advise

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

func encoded(p *profile.Profile) []byte {
	var buf bytes.Buffer
	must(0, p.WriteUncompressed(&buf))
	return buf.Bytes()
}

func gzipped(data []byte) []byte {
	var buf bytes.Buffer
	w := must(gzip.NewWriterLevel(&buf, gzip.BestSpeed))
	must(w.Write(data))
	must(0, w.Close())
	return buf.Bytes()
}

var plain = encoded(allocs(garbage("main.f", 4096, 1e4)).Profile)

func TestGzipIsOptional(t *testing.T) {
	for _, data := range [][]byte{plain, gzipped(plain)} {
		if r := Analyze([]*Profile{must(Read(bytes.NewReader(data)))}, nil); len(r.Findings) != 1 {
			t.Errorf("got %q, want one finding", summary(r))
		}
	}
}

func TestBadFilesGetOneClearLine(t *testing.T) {
	dir := t.TempDir()
	check := func(path, want string) {
		t.Helper()
		_, err := Open(path)
		if err == nil || !strings.HasPrefix(err.Error(), path+": "+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "the file is empty"},
		{gzipped(nil), "the file is empty"},
		{gzipped(plain)[:40], "the file is truncated"},
		{[]byte("package main\n"), "not a pprof profile"},
		{gzipped(gzipped(plain)), "not a pprof profile"},
		{[]byte("heap profile: 1: 2 [3: 4] @ heap/1048576\n"), "a profile in text form"},
		{encoded(build("goroutine/count")), "a goroutine profile; want"},
		{encoded(build("contentions/count delay/nanoseconds")), "a mutex or block profile; want"},
		{encoded(build("widgets/count")), `a profile of "widgets/count"; want`},
		{[]byte("go 1.26 trace\x00\x00\x00"), "an execution trace"},
		{[]byte("\x7fELF\x02\x01"), "a program; leave it out"},
		{[]byte("\xcf\xfa\xed\xfe\x0c\x00\x00\x01"), "a program; leave it out"},
		{gzipped(bytes.Repeat([]byte("\x12\x00"), maxRecords+1)), "more than the limit of 2 million"},
		{gzipped(protowire.AppendBytes([]byte("\x12"), bytes.Repeat([]byte("\x1a\x00"), maxRecords))), "more than the limit of 2 million"},
		{encoded(build("cpu/nanoseconds", ticks("main=main.c", 9))), "the profile names no Go functions"},
		{bytes.Repeat(gzipped(make([]byte, mib)), MaxSize/mib+1), "larger than the limit of 64 MiB"},
	} {
		path := filepath.Join(dir, "profile")
		must(0, os.WriteFile(path, c.data, 0o600))
		check(path, c.want)
	}
	check(filepath.Join(dir, "missing"), "")
	check(dir, "")
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, data := range [][]byte{plain, gzipped(plain)} {
		// The plain form ends in optional fields, which may go unnoticed.
		for n := range len(data) - 4 {
			if _, err := Read(bytes.NewReader(data[:n])); err == nil {
				t.Errorf("read %d of %d bytes without an error", n, len(data))
			}
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	f.Add(plain)
	f.Add(encoded(cpu(ticks("runtime.copystack main.f", 50), ticks("runtime.newproc main.g", 50)).Profile))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, f := range Analyze([]*Profile{p}, nil).Findings {
			if !(f.ByteShare <= 1.001 && f.MaxSavedCPUShare <= 1.001 && f.MaxSavedBytes <= f.Bytes) {
				t.Errorf("impossible figures: %+v", f)
			}
		}
	})
}
