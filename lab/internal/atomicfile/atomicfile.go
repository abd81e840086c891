// Package atomicfile replaces files whole, so that a crash or a full disk
// leaves either the old contents or the new.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write makes data the contents of the named file. It follows a symbolic link
// and keeps an existing file's permissions. A device or pipe, which cannot be
// replaced, is written to directly.
func Write(name string, data []byte) error {
	old, err := os.Stat(name)
	if err == nil && !old.Mode().IsRegular() {
		return cause(os.WriteFile(name, data, 0o666))
	}
	temp, target, err := createBeside(name)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if old != nil {
		_ = temp.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	_, err = temp.Write(data)
	if err := errors.Join(cause(err), cause(temp.Sync()), cause(temp.Close())); err != nil {
		return err
	}
	return os.Rename(temp.Name(), target)
}

// Check returns the reason why [Write] would fail, if it can be foreseen. It
// changes nothing.
func Check(name string) error {
	switch info, err := os.Stat(name); {
	case err == nil && info.IsDir():
		return errors.New("is a directory")
	case err == nil && !info.Mode().IsRegular():
		return nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return cause(err)
	}
	temp, _, err := createBeside(name)
	if err != nil {
		return err
	}
	return errors.Join(temp.Close(), os.Remove(temp.Name()))
}

// createBeside creates an empty file in the directory of the file that name
// leads to.
func createBeside(name string) (temp *os.File, target string, err error) {
	if target, err = filepath.EvalSymlinks(name); err != nil {
		target = name
	}
	// Unlike os.CreateTemp, this leaves the permissions to the umask.
	path := filepath.Join(filepath.Dir(target), "."+rand.Text()+".tmp")
	temp, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return temp, target, cause(err)
}

// cause drops the temporary file's name, which means nothing to a user.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
