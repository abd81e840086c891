// Package poolcheck defines an analyzer that finds misuse of pools: sync.Pool,
// Basin's pools, and the helpers that a project wraps around them.
//
// Run it as "basin vet ./...", as "go vet -vettool=$(which basin) ./...", or in
// any driver of golang.org/x/tools/go/analysis. The checks are described, with
// examples, in https://github.com/basin/basin/blob/main/docs/vet.md.
//
// # Limits
//
// The analyzer does not see:
//
//   - Later calls and other goroutines, as when one method puts a value back
//     and another uses it. After a receive or a Wait, what was sent is taken to
//     be finished with.
//   - Calls through an interface that its package gives several types, and
//     through function values other than those in package variables and fields.
//   - A helper's Put that depends on a reference count, an atomic flag or a
//     dynamic type.
//   - Values that pass through an atomic pointer, unless one function replaces
//     a value and puts it back, and another loads it and uses a field.
//   - Memory that two pooled values share, as after a shallow copy.
//   - Fields that may be borrowed. A slice or map counts as pooled memory only
//     if its package empties it for reuse, or never replaces it.
//   - Paths taken by a panic, and some paths of a function with very many that
//     treat pooled values differently. The analyzer's result lists those functions.
//   - Whether a reset is complete, or happens on every path.
//   - What becomes of a lease that is returned, stored or passed on.
//   - Free lists made of slices, or of channels with no get and put functions
//     around them, and exported pools that nothing is put into.
//
// It knows that two conditions exclude each other if they test the same flag,
// error or number, or variables that a callback sets together, and it takes fields
// such as Config.Storage and storage for one setting. If they are related in some
// other way, it can report a path that never runs.
package poolcheck

import (
	"fmt"
	"reflect"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"

	"github.com/basin/basin/poolcheck/internal/check"
	"github.com/basin/basin/poolcheck/internal/fields"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// Analyzer reports misuse of pools. Its boolean flags size-cap, partial-reset
// and goroutine turn on three checks that correct code can also trip.
// The Category of a diagnostic is the name of its check.
var Analyzer = newAnalyzer()

const doc = `find misuse of sync.Pool, Basin's pools and helpers around them

A "//basin:ignore: reason" or "//nolint:poolcheck" comment, at the end of a
finding's line or alone on the line above, silences it. The checks are:
`

func newAnalyzer() *analysis.Analyzer {
	a := &analysis.Analyzer{
		Name:       "poolcheck",
		Doc:        doc,
		URL:        "https://github.com/basin/basin/blob/main/docs/vet.md",
		Requires:   []*analysis.Analyzer{ctrlflow.Analyzer},
		ResultType: reflect.TypeFor[[]fields.Gap](),
		FactTypes:  summary.FactTypes(),
	}
	asked := map[*check.Check]*bool{}
	for _, c := range check.All {
		a.Doc += fmt.Sprintf("\n%s: %s", c.Name, c.Finds)
		if c.Optional {
			a.Doc += " (optional)"
			asked[c] = a.Flags.Bool(c.Name, false, "also report "+c.Finds)
		}
	}
	a.Run = func(pass *analysis.Pass) (any, error) {
		return check.Run(pass, slices.DeleteFunc(slices.Clone(check.All), func(c *check.Check) bool { return c.Optional && !*asked[c] })), nil
	}
	return a
}
