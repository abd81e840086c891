package advise

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// MaxSize is the size of the largest profile that is read, once unpacked.
	MaxSize = 64 << 20
	// maxRecords bounds the memory that parsing takes: a record of two bytes
	// becomes over a hundred.
	maxRecords = 2_000_000
)

// otherFiles names, by how they begin, what people take for a profile.
var otherFiles = []struct {
	start *regexp.Regexp
	what  string
}{
	{regexp.MustCompile(`^heap profile:`), "a profile in text form; fetch it without debug=1"},
	{regexp.MustCompile(`^goroutine (profile:|\d+ )`), "a list of goroutines" + wantOther},
	{regexp.MustCompile(`^--- (mutex|contention):`), "a mutex or block profile" + wantOther},
	{regexp.MustCompile(`^go 1\.\d+ trace`), "an execution trace" + wantOther},
	// ELF, PE, and Mach-O, whose four bytes are not UTF-8.
	{regexp.MustCompile(`^(\x7fELF|MZ|\x{fffd}{4}[\x07\x0c]\x00\x00\x01)`), "a program; leave it out, as a Go profile names its own functions"},
}

// otherProfiles names profiles by their sample types.
var otherProfiles = map[string]string{
	"contentions/count, delay/nanoseconds": "a mutex or block profile",
	"goroutine/count":                      "a goroutine profile",
	"samples/count, time/nanoseconds":      "a wall-clock profile",
	"inuse_space/bytes":                    "a heap profile with only the bytes in use, and not those allocated",
	"alloc_space/bytes":                    "a heap profile without its count of allocations",
	"alloc_objects/count":                  "a heap profile without its bytes",
}

const wantOther = "; want an allocs, heap or CPU profile"

// A Profile is an allocs or CPU profile of a Go program.
type Profile struct {
	*profile.Profile

	// Indexes into a sample's values, or -1.
	cpu, allocBytes, allocCount, liveBytes int
}

// Open reads the profile in a file, which may be gzipped, or for "-" in standard
// input. Its errors are one line that begins with the path.
func Open(path string) (*Profile, error) {
	if path == "-" {
		p, err := Read(os.Stdin)
		if err != nil {
			return nil, fmt.Errorf("standard input: %w", err)
		}
		return p, nil
	}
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
	for _, other := range otherFiles {
		if other.start.Match(data[:min(len(data), 32)]) {
			return nil, errors.New(other.what)
		}
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is truncated")
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case len(data) > MaxSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB when unpacked", MaxSize>>20)
	case countRecords(data, true) > maxRecords:
		return nil, fmt.Errorf("more than the limit of %d million samples, labels, lines and names", maxRecords/1_000_000)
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

// countRecords counts the fields of an encoded profile, and of its samples and
// locations. It stops once past the limit, or at what the parser will refuse.
func countRecords(message []byte, top bool) (n int) {
	const sampleField, locationField = 2, 4
	for len(message) > 0 && n <= maxRecords {
		field, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if top && kind == protowire.BytesType && (field == sampleField || field == locationField) {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(field):])
			n += countRecords(inner, false)
		}
		if top || kind == protowire.BytesType {
			n++
		}
		message = message[size:]
	}
	return n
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
		has := strings.Join(types, ", ")
		return nil, errors.New(cmp.Or(otherProfiles[has], fmt.Sprintf("a profile of %.80q", has)) + wantOther)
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
