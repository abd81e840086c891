package result

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"
)

// MaxSize is the size of the largest file that [Read] accepts.
const MaxSize = 64 << 20

// JSON returns the file's saved form.
func (f *File) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(f, "", "  ")
	return append(data, '\n'), err
}

// Read reads the named result file. Its error names the file and the cause.
func Read(name string) (*File, error) {
	r, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	f, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// Parse decodes a result file's contents.
func Parse(data []byte) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", MaxSize>>20)
	}
	data = toUTF8(data)
	if err := checkFormat(data); err != nil {
		return nil, err
	}
	f := new(File)
	err := json.Unmarshal(data, f)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("line %d: unexpected %s", line(data, e.Offset), e.Value)
	}
	if err == nil {
		err = f.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid Basin result: %w", err)
	}
	return f, nil
}

// toUTF8 drops a byte order mark, and decodes the UTF-16 that Windows
// PowerShell makes of redirected output.
func toUTF8(data []byte) []byte {
	const mark = '\uFEFF'
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == mark {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			data = []byte(string(utf16.Decode(units)))
		}
	}
	return bytes.TrimPrefix(data, []byte(string(mark)))
}

// checkFormat looks at nothing but the version, because a later format may
// give any other name a new meaning.
func checkFormat(data []byte) error {
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return errors.New("the file is empty")
	case text[0] != '{':
		return errors.New("not a Basin result: it is not a JSON object")
	}
	var head struct {
		Format any `json:"format"`
	}
	d := json.NewDecoder(bytes.NewReader(data))
	err := d.Decode(&head)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated: its JSON ends early")
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON on line %d: %w", line(data, e.Offset), e)
	}
	switch format, _ := head.Format.(float64); {
	case format > Format:
		return fmt.Errorf("format %v is newer than this Basin, which reads format %d: upgrade Basin", format, Format)
	case format != Format:
		return fmt.Errorf(`not a Basin result: it lacks "format": %d`, Format)
	}
	if len(bytes.TrimSpace(data[d.InputOffset():])) > 0 {
		return fmt.Errorf("more text follows the result, which ends on line %d", line(data, d.InputOffset()))
	}
	return nil
}

func line(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
}

func (f *File) validate() error {
	switch {
	case f.Compare != nil && f.Results != nil && f.Sweep == nil:
		return f.Compare.validate()
	case f.Sweep != nil && f.Points != nil && f.Compare == nil:
		return f.Sweep.validate()
	}
	return errors.New(`it must have either "results" or "points"`)
}

func (c *Compare) validate() error {
	for i, s := range c.Results {
		if s.Name == "" {
			return fmt.Errorf(`result %d has no "scenario"`, i+1)
		}
		verdicts := []Verdict{s.Verdict}
		for _, c := range s.Comparisons {
			verdicts = append(verdicts, c.Verdict)
		}
		for _, v := range verdicts {
			if !slices.Contains(Verdicts, v) {
				return fmt.Errorf("scenario %q has the unknown verdict %q", s.Name, v)
			}
		}
	}
	return nil
}

func (s *Sweep) validate() error {
	for i, p := range s.Points {
		if p.Workers < 1 || p.Queue < 0 || p.Throughput < 0 {
			return fmt.Errorf("point %d has %d workers, queue %d and throughput %v", i+1, p.Workers, p.Queue, p.Throughput)
		}
	}
	if s.Knee != nil && !slices.ContainsFunc(s.Points, func(p Point) bool { return p.Workers == *s.Knee }) {
		return fmt.Errorf("the knee, %d workers, is not among the points", *s.Knee)
	}
	if s.Recommended != nil && s.Find(*s.Recommended) == nil {
		return errors.New("the recommended size is not among the points")
	}
	return nil
}
