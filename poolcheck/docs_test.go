package poolcheck_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck/internal/check"
)

// prelude declares what the manual's examples take for granted.
const prelude = `package example

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
)

var _ = []any{gzip.NewWriter, context.TODO, json.Marshal, io.EOF, http.Get, connpool.ErrClosed, objpool.Of[int], slab.Slab[int]{}}

var pool, users sync.Pool

type User struct {
	Name  string
	Admin bool
}

type Scope struct{ context.Context }

type Queue chan []byte

type Body struct{ buf *bytes.Buffer }

func get() *bytes.Buffer {
	buf, _ := pool.Get().(*bytes.Buffer)
	buf.Reset()
	return buf
}

func Fill() { pool.Put(new(int)) }
`

var codeBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func TestTheManualHasAnExampleThatTripsEachCheckAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../docs/vet.md")
	if err != nil {
		t.Fatal(err)
	}
	wd, _ := os.Getwd()
	cfg := packages.Config{Overlay: map[string][]byte{}}
	var dirs []string
	for _, c := range check.All {
		_, section, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r", ""), "\n### "+c.Name+"\n")
		block := codeBlock.FindStringSubmatch(section)
		if block == nil {
			t.Fatalf("the manual has no example of %s", c.Name)
		}
		dirs = append(dirs, "./testdata/manual/"+c.Name)
		cfg.Overlay[filepath.Join(wd, "testdata", "manual", c.Name, "example.go")] = []byte(prelude + block[1])
	}

	enableOptionalChecks(t)
	reported := map[string]bool{}
	for _, f := range run(t, cfg, dirs...) {
		if f.Check == filepath.Base(filepath.Dir(f.File)) {
			reported[f.Check] = true
		} else if f.Check != "size-cap" { // the other examples leave out the limit, to be short
			t.Errorf("unexpected: %v", f)
		}
	}
	for _, c := range check.All {
		if !reported[c.Name] {
			t.Errorf("the example of %s is not reported", c.Name)
		}
	}
}
