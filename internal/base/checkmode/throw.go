package checkmode

import (
	"fmt"
	"runtime/debug"
)

// Throw makes a panic fatal, if it is deferred. It is for a broken invariant, which a caller might
// otherwise recover from with a lock still held.
func Throw() {
	if v := recover(); v != nil {
		go func(stack []byte) { panic(fmt.Sprintf("%v\n\n%s", v, stack)) }(debug.Stack())
		select {}
	}
}
