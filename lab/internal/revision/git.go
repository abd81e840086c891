package revision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/basin/basin/lab/cli"
)

// A repository is read only through git's plumbing, which unlike "git diff" or
// "git status" does not even refresh the index.
type repository struct{ root string }

// openRepository finds the repository that holds the current directory.
func openRepository(ctx context.Context) (repository, error) {
	dir, err := os.Getwd()
	if err != nil {
		return repository{}, err
	}
	// The way up, unlike --show-toplevel, spells links as the go command does.
	up, err := repository{dir}.git(ctx, "", "rev-parse", "--show-cdup")
	if errors.Is(err, exec.ErrNotFound) {
		return repository{}, cli.Usagef("--base needs git, which is not on the PATH")
	} else if err != nil {
		return repository{}, cli.Usagef("--base needs a git repository: %w", err)
	}
	root := filepath.Join(dir, strings.TrimSpace(up))
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil { // dir is a link into the repository
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return repository{}, err
		}
		return repository{}, cli.Usagef("--base cannot work through a link into a repository: run it in %s", dir)
	}
	return repository{root}, nil
}

func (r repository) git(ctx context.Context, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.root, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		first, _, _ := strings.Cut(strings.TrimPrefix(stderr.String(), "fatal: "), "\n")
		err = errors.New(cmp.Or(first, err.Error()))
	}
	return string(out), err
}

// resolve returns the commit that a revision names.
func (r repository) resolve(ctx context.Context, rev string) (string, error) {
	commit, err := r.git(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", cli.Usagef("--base: git knows no revision %q here", rev)
	}
	return strings.TrimSpace(commit), nil
}

// A difference is what turns the working tree into a commit.
type difference struct {
	files      map[string][]byte // by absolute path; nil for a file that the commit lacks
	submodules []string          // those that differ, and are taken as they are now
}

// difference compares the working tree with a commit. Files that git ignores,
// such as generated code, belong to both.
func (r repository) difference(ctx context.Context, commit string) (difference, error) {
	d := difference{files: make(map[string][]byte)}
	untracked, err := r.git(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return d, err
	}
	for name := range strings.SplitSeq(untracked, "\x00") {
		if name != "" && !strings.HasSuffix(name, "/") { // a directory is another repository
			d.files[filepath.Join(r.root, name)] = nil
		}
	}

	// Each change is ":OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS", and then its path.
	changes, err := r.git(ctx, "", "diff-index", "-z", "--no-renames", commit, "--")
	if err != nil {
		return d, err
	}
	var paths []string
	var blobs strings.Builder
	for rest := strings.Split(changes, "\x00"); len(rest) >= 2; rest = rest[2:] {
		const absent, submodule, link = "000000", "160000", "120000"
		fields, path := strings.Fields(rest[0][1:]), filepath.Join(r.root, rest[1])
		switch was, is := fields[0], fields[1]; {
		case was == submodule || is == submodule:
			d.submodules = append(d.submodules, rest[1])
		case was == absent:
			d.files[path] = nil
		case was == link:
			delete(d.files, path) // an overlay cannot hold a link
		default:
			paths = append(paths, path)
			fmt.Fprintln(&blobs, fields[2])
		}
	}

	// Each blob is "ID blob SIZE", a newline, its contents and a newline.
	contents, err := r.git(ctx, blobs.String(), "cat-file", "--batch")
	if err != nil {
		return d, err
	}
	for _, path := range paths {
		header, rest, _ := strings.Cut(contents, "\n")
		var id string
		var size int
		if _, err := fmt.Sscanf(header, "%s blob %d", &id, &size); err != nil || size >= len(rest) {
			return d, fmt.Errorf("git cannot read %s at %s", path, commit)
		}
		old := []byte(rest[:size])
		contents = rest[size+1:]
		// The plumbing also lists a file that was only touched.
		if now, err := os.ReadFile(path); err == nil && bytes.Equal(now, old) {
			delete(d.files, path)
		} else {
			d.files[path] = old
		}
	}
	d.settle()
	return d, nil
}

// settle drops what an overlay cannot say: that a path is a file, and also a
// directory with files in it. That arises when one has replaced the other.
func (d difference) settle() {
	for path := range d.files {
		for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if contents, clash := d.files[dir]; clash && contents == nil {
				delete(d.files, dir)
			} else if clash {
				delete(d.files, path)
			}
		}
	}
}
