//go:build ignore

// This file is added to package reflect, whose DeepEqual calls it.

package reflect

import (
	"internal/race"
	"unsafe"
)

// basinRead reads the bytes of v, if it is a string, as far as the race detector knows.
func basinRead(v Value) {
	if v.Kind() == String && v.Len() > 0 {
		race.ReadRange(unsafe.Pointer(unsafe.StringData(v.String())), v.Len())
	}
}
