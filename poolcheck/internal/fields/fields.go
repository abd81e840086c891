// Package fields decides which fields of a struct refer to memory that the
// struct's next user will reuse. It answers for both basin vet and basin test.
//
// A value cannot tell: an encoder's buffer and a reader's input are both a
// []byte. But the code cuts the first back with buf[:0], and assigns the second
// from a parameter. So this package surveys all that a package does with each
// field (survey.go), and what it does first as a value comes out of a pool or
// goes in (trip.go). What may be touched after Put is in shared.go.
package fields

import (
	"go/token"
	"go/types"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A Use is a set of things that code does with a field.
// The uses in several packages combine with |.
type Use uint16

const (
	measured Use = 1 << iota // its capacity is consulted
	resized                  // it is resliced from its start
	emptied                  // so as to use its memory again

	built  // given new memory when its struct is made, or when it is nil
	grown  // given a slice that is made from its own
	remade // given new memory, or none, at some other time
	lent   // given memory from elsewhere
	handed // its address, or the memory that it is built with, also goes elsewhere

	renewed // some Get replaces it before anything reads it
	carried // some Get does not
	primed  // some Get or Put empties it, ready for the next user

	decremented // by one
	computed    // given a value that is neither a constant nor a step of one

	shared // touched atomically, or marked with the directive
)

// Recycled reports whether the field's memory is written over, and not just handed out piece by piece.
func (u Use) Recycled() bool { return u&emptied != 0 || u&measured != 0 && u&resized != 0 }

// OnlyGrows reports whether nothing shortens or replaces the slice in the field.
func (u Use) OnlyGrows() bool { return u&(resized|emptied|remade|lent) == 0 }

// Counts reports whether the field is used as a reference count is.
func (u Use) Counts() bool { return u&(decremented|computed) == decremented }

// Shared reports whether an old holder may touch the field after Put.
func (u Use) Shared() bool { return u&shared != 0 }

// Lent reports whether the field is ever given something from elsewhere.
func (u Use) Lent() bool { return u&lent != 0 }

// Filled reports whether the field is seen to get any memory at all.
func (u Use) Filled() bool { return u&(built|grown|lent|handed) != 0 }

// Renewed reports whether every Get replaces the field, so that nothing passes in it from one user to the next.
func (u Use) Renewed() bool { return u&(renewed|carried) == renewed }

// Pooled reports whether the field's struct is seen to come out of a pool.
func (u Use) Pooled() bool { return u&(renewed|carried) != 0 }

// A Tenure says whose memory a field refers to.
type Tenure uint8

// The tenures, from the least to the most certainly the struct's own.
const (
	Borrowed Tenure = iota // another's, or new for each user
	Unknown                // it gets memory of its own, which is not seen to be reused
	Likely                 // it is reused but may at times be another's, or it is never replaced
	Owned                  // the next user writes over it
)

// Tenure returns the verdict on a field of type t.
func (u Use) Tenure(t types.Type) Tenure {
	isPointer := code.Is[*types.Pointer](t)
	switch {
	case !isPointer && !code.Is[*types.Slice](t) && !code.Is[*types.Map](t), u.Renewed():
		return Borrowed
	case u.Recycled() && (u&lent == 0 || u&primed != 0), u&(built|grown|remade|lent|handed) == built:
		return Owned
	case u.Recycled(), u&(remade|lent) == 0 && !isPointer:
		return Likely
	case u&(built|grown|handed|measured) != 0 && !isPointer:
		return Unknown
	}
	return Borrowed
}

// A Gap is something that a tool did not check.
type Gap struct {
	Pos  token.Pos
	What string
}

// Gap says why the memory of field f is not checked.
func (u Use) Gap(f *types.Var) Gap {
	why := "which is not seen to be reused"
	if u.Recycled() {
		why = "which is reused, but at times comes from elsewhere"
	}
	return Gap{f.Pos(), "the memory in field " + f.Name() + ", " + why}
}
