package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that [Read] accepts.
const MaxSize = 64 << 20

// These limits are well above what any run writes.
const (
	maxItems  = 300_000
	maxPoints = 1000
)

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
	// Windows PowerShell redirects output as UTF-16.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if countItems(data) > maxItems {
		return nil, fmt.Errorf("the file is over the limit of %d objects and list items", maxItems)
	}
	if err := checkFormat(data); err != nil {
		return nil, err
	}
	f := new(File)
	err = json.Unmarshal(data, f)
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

// countItems returns about how many objects and items of lists some JSON has,
// without decoding it. Each may take hundreds of times its size in memory.
func countItems(data []byte) (n int) {
	var open []byte // the brackets around data[i]
	quoted := false
	for i := 0; i < len(data) && n <= maxItems; i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			open = append(open, c)
			n++
		case len(open) == 0:
		case c == '}' || c == ']':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[' && !bytes.HasPrefix(bytes.TrimLeft(data[i+1:], " \t\r\n"), []byte("{")):
			n++
		}
	}
	return n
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
		Format json.RawMessage `json:"format"`
	}
	d := json.NewDecoder(bytes.NewReader(data))
	err := d.Decode(&head)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated: its JSON ends early")
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON on line %d: %w", line(data, e.Offset), e)
	}
	switch format, _ := strconv.ParseFloat(string(head.Format), 64); {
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
	if f.Audit != nil && f.Pools != nil && f.Sweep == nil {
		if err := f.Audit.validate(); err != nil || f.Compare == nil {
			return err
		}
	}
	switch {
	case f.Compare != nil && f.Results != nil && f.Sweep == nil:
		return f.Compare.validate()
	case f.Sweep != nil && f.Points != nil && f.Compare == nil && f.Audit == nil:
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
	if len(s.Points) > maxPoints {
		return fmt.Errorf("it has %d points, over the limit of %d", len(s.Points), maxPoints)
	}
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
