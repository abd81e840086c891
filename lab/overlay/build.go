package overlay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/basin/basin/lab/cli"
)

// A Patch is a change to the files that the go command sees.
type Patch struct {
	// Files are added, or replace what is there. A name is either relative to
	// GOROOT/src, with slashes, or absolute and outside the module cache.
	// Nil contents hide a file.
	Files map[string][]byte

	// Edits change the toolchain's own files.
	Edits []Edit

	// PoolFields are appended to the struct sync.Pool. They stand on one line.
	PoolFields string

	// KeepPool leaves sync/pool.go as it is, but for Edits.
	KeepPool bool

	// UserOverlay is the value of the user's own -overlay flag. If it is
	// empty, that in GOFLAGS counts.
	UserOverlay string
}

// A Build runs the go command with a [Patch].
type Build struct {
	// GOROOT is the toolchain's root as the build sees it, and so as stack
	// traces name it.
	GOROOT string

	tool     *Toolchain
	temp     string
	written  int               // the files in temp
	replace  map[string]string // from an absolute path to the file that stands for it
	packages []string          // those of the standard library that are patched
}

// overlayFile is the format of the file that -overlay names.
type overlayFile struct{ Replace map[string]string }

// Apply prepares builds with the patch. The caller must close the result.
func (t *Toolchain) Apply(p Patch) (_ *Build, err error) {
	b := &Build{tool: t}
	if b.replace, err = t.UserOverlay(p.UserOverlay); err != nil {
		return nil, err
	}
	if b.GOROOT, err = t.patchableRoot(); err != nil {
		return nil, cli.Usagef("cannot link to the downloaded toolchain %s, so install it instead: %w", t.Version, err)
	}
	edits := p.Edits
	if !p.KeepPool {
		edits = append(renamePool(p.PoolFields), edits...)
	}
	files := make(map[string][]byte)
	for _, e := range edits {
		if files[e.File] == nil {
			files[e.File], err = b.ReadFile(filepath.Join(b.GOROOT, "src", e.File))
		}
		if err == nil {
			files[e.File], err = e.apply(files[e.File])
		}
		if err != nil {
			return nil, t.misfit(path.Dir(e.File), err.Error())
		}
	}
	maps.Copy(files, p.Files)
	if b.temp, err = os.MkdirTemp("", "basin-overlay-"); err != nil {
		return nil, err
	}
	if err := b.Add(files); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Add adds files, named as in [Patch], to later commands.
func (b *Build) Add(files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var actual string
		if files[name] != nil {
			b.written++
			actual = filepath.Join(b.temp, strconv.Itoa(b.written)+"-"+filepath.Base(name))
			if err := os.WriteFile(actual, files[name], 0o666); err != nil {
				return err
			}
		}
		if !filepath.IsAbs(name) {
			b.packages = append(b.packages, path.Dir(name))
			name = filepath.Join(b.GOROOT, "src", name)
		}
		b.replace[name] = actual
	}
	data, err := json.Marshal(overlayFile{b.replace})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.temp, "overlay.json"), data, 0o666)
}

// Close removes the patch's files.
func (b *Build) Close() error { return os.RemoveAll(b.temp) }

// Command returns "go verb args" with the patch in force. Add to its Env with
// cmd.Env = append(cmd.Environ(), ...).
func (b *Build) Command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	args = slices.Concat([]string{verb, "-overlay=" + filepath.Join(b.temp, "overlay.json")}, args)
	if b.GOROOT == b.tool.GOROOT {
		return b.tool.Command(ctx, args...)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(b.GOROOT, "bin", "go"), args...)
	cmd.Dir = b.tool.Dir
	cmd.Env = append(cmd.Environ(), "GOROOT="+b.GOROOT, "GOTOOLCHAIN=local")
	return cmd
}

// ReadFile returns the file at an absolute path as the build sees it.
func (b *Build) ReadFile(name string) ([]byte, error) {
	actual, replaced := b.replace[filepath.Clean(name)]
	switch {
	case !replaced:
		actual = name
	case actual == "":
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return os.ReadFile(actual)
}

// Blame returns an error if the output of a failed go command shows that the
// patch does not suit the toolchain. If the fault is the user's, it returns nil.
func (b *Build) Blame(output []byte) error {
	var blamed string
	for line := range strings.Lines(string(output)) {
		if blamed != "" {
			return b.tool.misfit(blamed, strings.TrimSpace(line))
		}
		if words := strings.Fields(line); len(words) > 1 && words[0] == "#" && slices.Contains(b.packages, words[1]) {
			blamed = words[1]
		}
	}
	return nil
}

// A MisfitError says that a patch does not suit the toolchain.
type MisfitError struct {
	Package      string // where in the standard library
	version, why string
}

func (e *MisfitError) Error() string {
	return fmt.Sprintf("this version of Basin does not understand the toolchain %s, so update Basin or choose another with GOTOOLCHAIN (%s)", e.version, e.why)
}

func (t *Toolchain) misfit(pkg, why string) error {
	return cli.Usagef("%w", &MisfitError{pkg, t.Version, why})
}

// UserOverlay returns the replacements in the user's own overlay, with absolute
// paths. If name is empty, the -overlay in GOFLAGS counts.
func (t *Toolchain) UserOverlay(name string) (map[string]string, error) {
	if name == "" {
		name, _ = CutFlag(splitQuoted(t.GOFLAGS), "overlay")
	}
	replace := make(map[string]string)
	if name == "" {
		return replace, nil
	}
	dir, err := filepath.Abs(t.Dir)
	if err != nil {
		return nil, err
	}
	abs := func(name string) string {
		if name == "" { // the file is hidden
			return ""
		}
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(dir, name)
	}
	var file overlayFile
	data, err := os.ReadFile(abs(name))
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return nil, cli.Usagef("cannot read the overlay %s: %w", name, err)
	}
	for from, to := range file.Replace {
		replace[abs(from)] = abs(to)
	}
	return replace, nil
}

// patchableRoot returns a name for GOROOT under which files may be replaced.
// The go command refuses that in the module cache, where it keeps downloaded
// toolchains, so those are reached through a symbolic link. The link's name
// is the same on every run, because the build cache depends on it.
func (t *Toolchain) patchableRoot() (string, error) {
	if rel, err := filepath.Rel(t.GOMODCACHE, t.GOROOT); err != nil || !filepath.IsLocal(rel) {
		return t.GOROOT, nil //nolint:nilerr // paths with no relation are not nested
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(t.GOROOT))
	link := filepath.Join(cache, "basin", fmt.Sprintf("goroot-%x", sum[:6]))
	if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
		return "", err
	}
	if err := os.Symlink(t.GOROOT, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}
