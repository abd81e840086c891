// Dupes finds files with the same contents under a directory.
//
//	dupes [DIR]
//
// DIR defaults to the current directory. Dupes prints each set of equal files,
// the most wasteful first, and changes nothing. It passes over empty files,
// special files and symbolic links, and counts hard links to a file as one.
//
// The exit status is 1 if something could not be read, 2 for wrong usage or an
// unusable DIR, and 130 after an interrupt, when it lists nothing.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"unicode"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	warn := func(err error) { fmt.Fprintln(stderr, "dupes:", plain(err.Error())) }
	flags := flag.NewFlagSet("dupes", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "Usage: dupes [DIR]\n\nLists the files under DIR that have the same contents.")
	}
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	dir, err := directory(flags.Args())
	if err != nil {
		warn(err)
		return 2
	}

	status := 0
	sets, err := find(ctx, dir, func(err error) {
		warn(err)
		status = 1
	})
	if ctx.Err() != nil {
		warn(errors.New("interrupted"))
		return 130
	}
	if err == nil {
		err = report(stdout, sets)
	}
	if err != nil {
		warn(err)
		return 1
	}
	return status
}

// directory returns the readable directory that args name.
func directory(args []string) (string, error) {
	dir := "."
	if len(args) == 1 {
		dir = args[0]
	} else if len(args) > 1 {
		return "", errors.New("give one DIR")
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	_, err := os.ReadDir(dir)
	return dir, err
}

func report(out io.Writer, sets []set) error {
	w := bufio.NewWriter(out)
	var copies int
	var wasted int64
	for _, s := range sets {
		fmt.Fprintf(w, "%d files of %d bytes:\n", len(s), s[0].info.Size())
		for _, f := range s {
			fmt.Fprintf(w, "  %s\n", plain(f.path))
		}
		fmt.Fprintln(w)
		copies += len(s) - 1
		wasted += s.wasted()
	}
	if len(sets) == 0 {
		fmt.Fprintln(w, "No duplicates.")
	} else {
		fmt.Fprintf(w, "Spare copies: %d, taking %d bytes.\n", copies, wasted)
	}
	return w.Flush()
}

// plain quotes text that would break a line or act on the terminal.
func plain(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
