// Package poolcheck defines an analyzer that finds misuse of pools: sync.Pool,
// Basin's pools, and the helpers that a project wraps around them.
//
// Run it as "basin vet ./...", as "go vet -vettool=$(which basin) ./...", or in
// any driver of golang.org/x/tools/go/analysis. The checks are described, with
// examples, in https://github.com/basin/basin/blob/main/docs/vet.md.
package poolcheck

import (
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"

	"github.com/basin/basin/poolcheck/internal/misuse"
)

// Analyzer reports misuse of pools. Its boolean flags size-cap, partial-reset
// and goroutine turn on three checks that correct code can also trip.
// The Category of a diagnostic is the name of its check.
var Analyzer = newAnalyzer()

const doc = `find misuse of sync.Pool, Basin's pools and helpers around them

It reports pooled memory that is returned, stored or sent although it is put
back; use after Put, and a second Put; pooled values that are never reset;
a Close that would put a field back twice; pools that cannot reuse anything;
and non-pointers in a sync.Pool. For Basin's pools it also reports leases that
are not released or are used afterwards, slab values used after Reset, tasks
that can deadlock their own pool, and objpool.Of on a type that zeroing breaks.

A "//basin:ignore reason" comment, at the end of a finding's line or alone on
the line above, silences it.`

func newAnalyzer() *analysis.Analyzer {
	var opts misuse.Options
	a := &analysis.Analyzer{
		Name:      "poolcheck",
		Doc:       doc,
		URL:       "https://github.com/basin/basin/blob/main/docs/vet.md",
		Requires:  []*analysis.Analyzer{ctrlflow.Analyzer},
		FactTypes: misuse.FactTypes(),
		Run: func(pass *analysis.Pass) (any, error) {
			misuse.Run(pass, opts)
			return nil, nil
		},
	}
	a.Flags.BoolVar(&opts.SizeCap, "size-cap", false, "also report a growing buffer that is put back whatever its size")
	a.Flags.BoolVar(&opts.Fields, "partial-reset", false, "also report a field that a reset leaves out")
	a.Flags.BoolVar(&opts.Goroutines, "goroutine", false, "also report a value that is put back while a goroutine may have it")
	return a
}
