package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/advise"
	"github.com/basin/basin/lab/cli"
)

type adviseCommand struct {
	Profiles []string `arg:"" optional:"" name:"profile" help:"Allocs, heap or CPU profiles of one program, gzipped or not, each up to 64 MiB unpacked. - or none reads standard input."`
	Own      []string `placeholder:"PACKAGE" help:"Count only these packages, and those below them, as your code."`
	JSON     bool     `help:"Print the advice as JSON."`
}

func (c *adviseCommand) Run(s cli.Streams) error {
	var profiles []*advise.Profile
	if len(c.Profiles) == 0 {
		if in, err := os.Stdin.Stat(); err != nil || in.Mode()&os.ModeCharDevice != 0 {
			return cli.Usagef("name a profile, or pipe one in")
		}
		c.Profiles = []string{"-"}
	}
	for _, path := range c.Profiles {
		p, err := advise.Open(path)
		if err != nil {
			return cli.Usagef("%w", err)
		}
		profiles = append(profiles, p)
	}
	report := advise.Analyze(profiles, c.Own)
	if c.JSON {
		enc := json.NewEncoder(s.Out)
		enc.SetIndent("", "  ")
		return enc.Encode(report)
	}
	var text strings.Builder
	printAdvice(&text, report)
	_, err := io.WriteString(s.Out, text.String())
	return err
}

func printAdvice(w io.Writer, r *advise.Report) {
	if r.Allocs != nil {
		fmt.Fprintf(w, "Allocated: %s\n", byteSize(r.Allocs.Bytes))
	}
	if c := r.CPU; c != nil {
		fmt.Fprintf(w, "CPU: %.2f s (allocation %s, garbage collection %s, goroutine starts %s, stack growth %s)\n",
			c.Seconds, percentOf(c.Allocation), percentOf(c.Collection), percentOf(c.Goroutines), percentOf(c.StackGrowth))
	}
	if len(r.Findings) == 0 {
		fmt.Fprintln(w, "\nNothing here is worth pooling.")
	}
	for i, f := range r.Findings {
		fmt.Fprintf(w, "\n%d. %s: %s; use %s\n", i+1, f.Function, f.Kind, f.Pool)
		printCosts(w, f)
		var saved []string
		if f.MaxSavedBytes > 0 {
			saved = append(saved, "at most "+byteSize(f.MaxSavedBytes)+" of garbage")
		}
		if f.MaxSavedCPUShare > 0 {
			saved = append(saved, "perhaps "+percentOf(f.MaxSavedCPUShare)+" of CPU, which is what the profile traces to it; measure to know")
		}
		printField(w, "saves", strings.Join(saved, ", and "))
		printField(w, "how", f.Advice)
		printCode(w, "once", f.Declare)
		printCode(w, "write", f.Code)
		if f.Release != "" {
			printCode(w, "then", "// After its last use, here or wherever it goes:\n"+f.Release)
		}
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(r.Notes, "\n"))
	}
}

func printCosts(w io.Writer, f advise.Finding) {
	fmt.Fprintf(w, "   at     %s:%d\n", f.File, f.Line)
	var costs []string
	if f.Bytes > 0 {
		costs = append(costs, fmt.Sprintf("%s of bytes (%s in about %.0f allocations)", percentOf(f.ByteShare), byteSize(f.Bytes), f.Allocations))
	}
	if f.CPUShare > 0 {
		costs = append(costs, percentOf(f.CPUShare)+" of CPU")
	}
	printField(w, "costs", strings.Join(costs, ", "))
}

// printCode prints a label and lines of Go, if there are any.
func printCode(w io.Writer, label, code string) {
	for line := range strings.Lines(code) {
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("   %-6s %s", label, strings.ReplaceAll(line, "\t", "    ")), " \n"))
		label = ""
	}
}

// printField prints a label and its text, wrapped to 80 columns.
func printField(w io.Writer, label, text string) {
	line := fmt.Sprintf("   %-6s", label)
	indent := len(line)
	for word := range strings.FieldsSeq(text) {
		if len(line) > indent && len(line)+1+len(word) > 80 {
			fmt.Fprintln(w, line)
			line = strings.Repeat(" ", indent)
		}
		line += " " + word
	}
	fmt.Fprintln(w, line)
}

func percentOf(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func byteSize(n float64) string {
	units := []string{"KiB", "MiB", "GiB", "TiB"}
	for n /= 1024; n >= 1024 && len(units) > 1; n /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}
