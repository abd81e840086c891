package objpool

import "github.com/basin/basin/internal/mem/reset"

// Of returns a pool of *S that makes values with new. Put calls a value's
// Reset() method if S declares one, and otherwise zeroes it.
//
// An embedded field's Reset knows nothing of the fields beside it. So if S only
// inherits the method, Put calls that of each embedded value, and zeroes all
// other fields. An embedded pointer or interface is reset and kept only if it is
// the only field.
func Of[S any]() *Pool[*S] {
	return &Pool[*S]{New: func() *S { return new(S) }, Reset: reset.For[S]()}
}
