// Squeeze gzips every regular file under a directory, throws the output away,
// and reports what that cost.
//
//	squeeze [flags] [DIR]
//
// DIR defaults to the Go source tree. Symbolic links below it are not followed.
// The files go through a workpool, with pooled gzip writers and buffers; with
// --no-pool, each gets a new goroutine, writer and buffer.
//
// A file that cannot be read is named, and the rest are done. After an
// interrupt, the totals cover the files that were finished.
//
// The exit status is 1 if a file could not be read, 2 for wrong usage or an
// unusable DIR, and 130 after an interrupt.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"
)

type options struct {
	dir                    string
	noPool                 bool
	workers                int
	cpuProfile, memProfile string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process.
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o, err := parse(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	s := &squeezer{workers: o.workers, console: newConsole(stderr)}
	if err == nil {
		err = profiled(o.cpuProfile, o.memProfile, func() error { return measure(ctx, s, o, stdout) })
	}
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "squeeze:", err)
		return 2
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "squeeze: interrupted; the totals cover the files that were finished")
		return 130
	case s.unreadable.Load() > 0:
		return 1
	}
	return 0
}

func parse(args []string, stderr io.Writer) (o options, err error) {
	fs := flag.NewFlagSet("squeeze", flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.BoolVar(&o.noPool, "no-pool", false, "use a new goroutine, gzip writer and buffer for each file")
	fs.IntVar(&o.workers, "workers", runtime.GOMAXPROCS(0), "`number` of files to compress at once")
	fs.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile to `file`")
	fs.StringVar(&o.memProfile, "memprofile", "", "write an allocs profile to `file`")
	if err = fs.Parse(args); err == nil && fs.NArg() > 0 {
		o.dir = fs.Arg(0)
		err = fs.Parse(fs.Args()[1:]) // Flags may also follow DIR.
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintln(stderr, "Usage: squeeze [flags] [DIR]\n\nGzips every file under DIR (default: the Go source tree) and keeps nothing.")
		fs.SetOutput(stderr)
		fs.PrintDefaults()
	case err != nil:
	case fs.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: give one DIR", fs.Arg(0))
	case o.workers < 1:
		err = errors.New("--workers must be at least 1")
	default:
		o.dir, err = resolve(o.dir)
	}
	return o, err
}

// resolve applies the default to dir, and checks that it is a readable directory.
func resolve(dir string) (string, error) {
	if dir == "" {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			return "", fmt.Errorf("cannot find the Go source tree, so give a DIR: %w", err)
		}
		dir = filepath.Join(strings.TrimSpace(string(root)), "src")
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	if _, err := os.ReadDir(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// measure does the work and prints the report.
func measure(ctx context.Context, s *squeezer, o options, w io.Writer) error {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	stopProgress := s.console.showProgress(func() string {
		return fmt.Sprintf("%d files, %.1f MiB", s.files.Load(), mebibytes(s.read.Load()))
	})
	var pools string
	var err error
	if o.noPool {
		s.unpooled(ctx, o.dir)
	} else {
		pools, err = s.pooled(ctx, o.dir)
	}
	stopProgress()
	if err != nil {
		return err
	}
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)

	fmt.Fprintf(w, "files        %d in %s, %d unreadable\n", s.files.Load(), o.dir, s.unreadable.Load())
	fmt.Fprintf(w, "bytes in     %d (%.1f MiB)\n", s.bytesIn.Load(), mebibytes(s.bytesIn.Load()))
	fmt.Fprintf(w, "bytes out    %d (%.1f MiB)\n", s.bytesOut.Load(), mebibytes(s.bytesOut.Load()))
	fmt.Fprintf(w, "time         %v, %d at a time\n", elapsed.Round(time.Millisecond), o.workers)
	fmt.Fprintf(w, "allocations  %d (%.1f MiB)\n", after.Mallocs-before.Mallocs, mebibytes(after.TotalAlloc-before.TotalAlloc))
	fmt.Fprintf(w, "GC cycles    %d\n", after.NumGC-before.NumGC)
	_, err = io.WriteString(w, pools)
	return err
}

func mebibytes(n uint64) float64 { return float64(n) / (1 << 20) }

// profiled calls work, and writes each profile whose path is not empty.
func profiled(cpuPath, memPath string, work func() error) (err error) {
	if memPath != "" {
		f, createErr := os.Create(memPath)
		if createErr != nil {
			return createErr
		}
		defer func() {
			runtime.GC() // The profile is as of the last collection.
			err = errors.Join(err, pprof.Lookup("allocs").WriteTo(f, 0), f.Close())
		}()
	}
	if cpuPath != "" {
		f, createErr := os.Create(cpuPath)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, f.Close()) }()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return work()
}
