package command

import (
	"cmp"
	"fmt"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/report"
	"github.com/basin/basin/lab/result"
)

type reportCommand struct {
	File    string  `arg:"" help:"A result saved by compare, sweep or audit."`
	Out     string  `short:"o" aliases:"html" placeholder:"FILE" help:"The page to write, or - for standard output (default: report.html)."`
	Text    bool    `xor:"format" help:"Print the run's table again."`
	Full    bool    `help:"Print it with each arm's figures, for a run of compare."`
	Formats formats `embed:""`
}

func (c *reportCommand) Run(s cli.Streams) error {
	f, err := result.Read(c.File)
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if c.Formats.full = c.Full; c.Text || c.Full || c.Formats.JSON || c.Formats.Benchfmt {
		if c.Out == "-" {
			return cli.Usagef("-o - cannot share standard output with another format")
		}
		if err := c.Formats.print(s.Out, f); err != nil || c.Out == "" {
			return err
		}
	}

	page, err := report.HTML(f)
	if err != nil {
		return err
	}
	name := cmp.Or(c.Out, "report.html")
	if name == "-" {
		_, err := s.Out.Write(page)
		return err
	}
	if sameFile(name, c.File) {
		return cli.Usagef("the page would overwrite the result, %s", c.File)
	}
	if err := writable(name); err != nil {
		return err
	}
	if err := save(name, func() ([]byte, error) { return page, nil }); err != nil {
		return err
	}
	fmt.Fprintln(s.Err, "wrote", name)
	return nil
}
