package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/tools/go/analysis/unitchecker"
	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/poolcheck"
	"github.com/basin/basin/poolcheck/vetdriver"
)

type vetCommand struct {
	Packages  []string `arg:"" optional:"" default:"." help:"Packages to check, as for go vet. The default is the current directory."`
	Tags      string   `placeholder:"TAG,..." help:"Build tags."`
	JSON      bool     `help:"Print the findings as a JSON array."`
	Fix       bool     `help:"Mend the findings that have a certain fix, and report the rest."`
	NoTests   bool     `help:"Leave out test files."`
	Unchecked bool     `help:"List what could not be checked."`

	SizeCap      bool `help:"Also report a growing buffer that is put back whatever its size."`
	PartialReset bool `help:"Also report a field that a reset leaves out."`
	Goroutine    bool `help:"Also report a value that is put back while a goroutine may have it."`
}

func (c *vetCommand) Run(ctx context.Context, s cli.Streams) error {
	for name, on := range map[string]bool{"size-cap": c.SizeCap, "partial-reset": c.PartialReset, "goroutine": c.Goroutine} {
		if err := poolcheck.Analyzer.Flags.Set(name, strconv.FormatBool(on)); err != nil {
			return err
		}
	}
	cfg := packages.Config{Context: ctx, Tests: !c.NoTests}
	if c.Tags != "" {
		cfg.BuildFlags = []string{"-tags=" + c.Tags}
	}
	findings, gaps, err := vet(cfg, c.Packages)
	if problems, ok := errors.AsType[vetdriver.LoadError](err); ok {
		fmt.Fprintln(s.Err, problems)
		return cli.Usagef("the code does not load")
	} else if _, ok := errors.AsType[vetdriver.VersionError](err); ok {
		return cli.Usagef("%w", err)
	} else if err != nil {
		return err
	}

	if c.Fix {
		fixed, err := vetdriver.Apply(findings)
		for _, f := range fixed {
			fmt.Fprintf(s.Err, "%s:%d: fixed: %s\n", f.File, f.Line, f.Fix.Message)
		}
		if err != nil {
			return err
		}
		if len(fixed) > 0 { // the lines have moved
			c.Fix = false
			return c.Run(ctx, s)
		}
	}

	if c.JSON {
		enc := json.NewEncoder(s.Out)
		enc.SetIndent("", "  ")
		if err := enc.Encode(findings); err != nil {
			return err
		}
	} else {
		for _, f := range findings {
			fmt.Fprintln(s.Out, f)
		}
	}
	printGaps(s.Err, gaps, c.Unchecked)
	if len(findings) > 0 {
		return cli.ErrReported
	}
	return nil
}

func vet(cfg packages.Config, patterns []string) ([]vetdriver.Finding, []vetdriver.Gap, error) {
	program, err := vetdriver.Load(cfg, patterns...)
	if err != nil {
		return nil, nil, err
	}
	return program.Vet()
}

// printGaps says what a run did not check, if anything: in one line, or as a list.
func printGaps(w io.Writer, gaps []vetdriver.Gap, list bool) {
	switch {
	case list:
		for _, g := range gaps {
			fmt.Fprintln(w, g)
		}
	case len(gaps) == 1:
		fmt.Fprintln(w, gaps[0])
	case len(gaps) > 1:
		fmt.Fprintf(w, "basin: %d fields or functions were not fully checked: --unchecked lists them\n", len(gaps))
	}
}

// serveGoVet does not return if the program is running as go vet's -vettool.
func serveGoVet() {
	if vetdriver.CalledByGoVet(os.Args[1:]) {
		unitchecker.Main(poolcheck.Analyzer)
	}
}
