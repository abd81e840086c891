package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

type flags struct {
	Out      string `short:"o" aliases:"html"`
	Overflow string
	Header   []string `sep:"none"`
	JSON     bool
	Workers  []int
	Tasks    *int64
	Seed     uint64
	Grace    time.Duration
	Rest     []string `arg:"" optional:""`
}

func (f *flags) Run(s Streams) error {
	fmt.Fprintf(s.Out, "out=%s overflow=%s header=%s json=%t workers=%v seed=%d grace=%v rest=%s ", f.Out, f.Overflow, f.Header, f.JSON, f.Workers, f.Seed, f.Grace, f.Rest)
	if f.Tasks != nil {
		fmt.Fprintf(s.Out, "tasks=%d ", *f.Tasks)
	}
	return nil
}

type passer struct {
	Args []string `arg:"" optional:""`
}

func (p *passer) Run(s Streams) error {
	_, err := io.WriteString(s.Out, strings.Join(p.Args, " "))
	return err
}

type argumentPasser struct {
	Out  string
	Args []string `arg:"" optional:"" passthrough:"all"`
}

func (p *argumentPasser) Run(s Streams) error {
	_, err := io.WriteString(s.Out, p.Out+": "+strings.Join(p.Args, " "))
	return err
}

// prints checks a command line whose arguments are separated by "|".
func prints(t *testing.T, args, want string) {
	t.Helper()
	var grammar struct {
		Do   flags          `cmd:""`
		Pass passer         `cmd:"" passthrough:""`
		Wrap argumentPasser `cmd:""`
	}
	var out strings.Builder
	Run("tool", &grammar, strings.Split(args, "|"), Streams{&out, &out})
	if !strings.Contains(out.String(), want) {
		t.Errorf("%s printed %q, want %q", args, &out, want)
	}
}

func TestOneDashWorksAsTwo(t *testing.T) {
	for args, want := range map[string]string{
		"do|-out=run.json":    "out=run.json ",
		"do|-out|run.json":    "out=run.json ",
		"do|-html=a=b":        "out=a=b ",
		"do|-o=x":             "out=x ",
		"do|-o|x":             "out=x ",
		"do|-o|-":             "out=- ",
		"do|-orun.json":       "out=run.json ",
		"do|-overflow=reject": "out= overflow=reject ",
		"do|a|-json|-seed|3":  "json=true workers=[] seed=3",
		"do|-output=x":        "unknown flag --output",
		"do|-z":               "unknown flag -z",
		"do|-help":            "Usage: tool do",
		"-h":                  "Usage: tool",
	} {
		prints(t, args, want)
	}
}

func TestValuesAndArgumentsThatArePassedOnKeepTheirDashes(t *testing.T) {
	for args, want := range map[string]string{
		"do|-header=-json":           "header=[-json] json=false",
		"do|-header|-json":           `got "-json"`,
		"do|-json|--|-run=X|-out":    "rest=[-run=X -out]",
		"pass|-run=X|-o|x|-count|1":  "-run=X -o x -count 1",
		"wrap|-out=x|-v|-out=y":      "x: -v -out=y",
		"wrap|./...|-out=y|-count=1": ": ./... -out=y -count=1",
	} {
		prints(t, args, want)
	}
}

func TestNumbersAreReadAsMeant(t *testing.T) {
	for args, want := range map[string]string{
		"do|--workers|50, 100":          "workers=[50 100]",
		"do|--workers|010,020,0":        "workers=[10 20 0]",
		"do|--workers|1,500|-workers=2": "workers=[1 500 2]",
		"do|--workers|1,000":            "without thousands separators",
		"do|--workers|16, 1,024":        "without thousands separators",
		"do|--workers|1 000":            `--workers: "1 000" is not a whole number`,
		"do|--tasks|0100":               "tasks=100 ",
		"do|--tasks|1_000":              "tasks=1000 ",
		"do|--tasks|1,000":              `--tasks: "1,000" is not a whole number in plain digits`,
		"do|--seed|08":                  "seed=8 ",
		"do|--seed|0x10":                "seed=16 ",
		"do|--grace|1s":                 "grace=1s ",
	} {
		prints(t, args, want)
	}
}
