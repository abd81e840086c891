package vetdriver

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A Fix is a change to one file that mends a finding.
type Fix struct {
	Message string
	path    string
	source  []byte // of the file, as it was analyzed
	edits   []edit
}

// An edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// fixOf returns the fix that diag suggests, or nil. Only the main modules'
// own source is fixed: not dependencies, nor what cgo has made.
func (d *driver) fixOf(p *packages.Package, diag analysis.Diagnostic) *Fix {
	file := d.fset.File(diag.Pos)
	if len(diag.SuggestedFixes) == 0 || p.Module != nil && !p.Module.Main || !slices.Contains(p.GoFiles, file.Name()) {
		return nil
	}
	source, err := d.readFile(file.Name())
	if err != nil || len(source) != file.Size() {
		return nil
	}
	fix := &Fix{Message: diag.SuggestedFixes[0].Message, path: file.Name(), source: source}
	for _, e := range diag.SuggestedFixes[0].TextEdits {
		fix.edits = append(fix.edits, edit{file.Offset(e.Pos), file.Offset(e.End), string(e.NewText)})
	}
	return fix
}

// Apply writes the fixes of findings to their files, and returns the findings that it has fixed.
// It refuses a file that has changed since it was analyzed.
func Apply(findings []Finding) (fixed []Finding, err error) {
	todo := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Fix == nil })
	for len(todo) > 0 {
		first := todo[0].Fix
		elsewhere := func(f Finding) bool { return f.Fix.path != first.path }
		here := slices.DeleteFunc(slices.Clone(todo), elsewhere)
		if err := rewrite(first.path, first.source, here); err != nil {
			return fixed, err
		}
		fixed = append(fixed, here...)
		todo = slices.DeleteFunc(todo, func(f Finding) bool { return !elsewhere(f) })
	}
	return fixed, nil
}

// rewrite makes the edits of findings in the file at path, which should still hold source.
func rewrite(path string, source []byte, findings []Finding) error {
	if now, err := os.ReadFile(path); err != nil {
		return err
	} else if !bytes.Equal(now, source) {
		return fmt.Errorf("%s changed while it was being checked, and was not fixed", relative(path))
	}
	var edits []edit
	for _, f := range findings {
		for _, e := range f.Fix.edits {
			edits = code.Add(edits, e) // two fixes may add the same import
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	newline := []byte("\n")
	if bytes.Contains(source, []byte("\r\n")) {
		newline = []byte("\r\n")
	}
	var out []byte
	done := 0
	for _, e := range edits {
		if e.start < done {
			return fmt.Errorf("two fixes overlap in %s, which was not fixed", relative(path))
		}
		out = append(out, source[done:e.start]...)
		out = append(out, bytes.ReplaceAll([]byte(e.text), []byte("\n"), newline)...)
		done = e.end
	}
	return os.WriteFile(path, append(out, source[done:]...), 0o666)
}
