package advise

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// MaxSize is the size of the largest profile that is read, once unpacked.
const MaxSize = 64 << 20

// A Profile is an allocs or CPU profile of a Go program.
type Profile struct {
	*profile.Profile

	// Indexes into a sample's values, or -1.
	cpu, allocBytes, allocCount, liveBytes int
}

// Open reads the profile in a file, which may be gzipped. Its errors are one
// line that begins with the path.
func Open(path string) (*Profile, error) {
	f, err := os.Open(path)
	var p *Profile
	if err == nil {
		defer f.Close()
		p, err = Read(f)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Read is like [Open], for a stream.
func Read(r io.Reader) (*Profile, error) {
	data, err := unpack(r)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is truncated")
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case len(data) > MaxSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB when unpacked", MaxSize>>20)
	case bytes.HasPrefix(data, []byte("heap profile:")):
		return nil, errors.New("a profile in text form; fetch it without debug=1")
	}
	raw, err := profile.ParseUncompressed(data)
	if err != nil || raw.CheckValid() != nil || len(raw.SampleType) == 0 {
		return nil, errors.New("not a pprof profile, or a truncated one")
	}
	return identify(raw)
}

// unpack returns at most MaxSize+1 bytes of r, decompressed if need be.
func unpack(r io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, err
		}
		r = unzipped
	}
	return io.ReadAll(io.LimitReader(r, MaxSize+1))
}

func identify(raw *profile.Profile) (*Profile, error) {
	var types []string
	for _, t := range raw.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	p := &Profile{
		Profile:    raw,
		cpu:        slices.Index(types, "cpu/nanoseconds"),
		allocBytes: slices.Index(types, "alloc_space/bytes"),
		allocCount: slices.Index(types, "alloc_objects/count"),
		liveBytes:  slices.Index(types, "inuse_space/bytes"),
	}
	if p.cpu < 0 && (p.allocBytes < 0 || p.allocCount < 0) {
		return nil, fmt.Errorf("a profile of %.80q; want an allocs, heap or CPU profile", strings.Join(types, ", "))
	}
	inGo := func(f *profile.Function) bool { return strings.HasSuffix(f.Filename, ".go") }
	if len(raw.Sample) > 0 && !slices.ContainsFunc(raw.Function, inGo) {
		return nil, errors.New("the profile names no Go functions")
	}
	return p, nil
}

// value returns the value of s at index i. A missing value counts as zero, as
// does a negative one, which the difference of two profiles can hold.
func value(s *profile.Sample, i int) float64 {
	if i < 0 {
		return 0
	}
	return float64(max(0, s.Value[i]))
}
