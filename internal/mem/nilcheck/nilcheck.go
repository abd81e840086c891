// Package nilcheck tells whether a value of a type parameter is nil, at next to
// no cost when it is not.
package nilcheck

import (
	"reflect"
	"unsafe"
)

// MayBeNil reports whether x starts with a word of zero, as every nil pointer,
// map, slice, channel, func and interface does. It compiles to one comparison.
func MayBeNil[T any](x T) bool {
	const size = unsafe.Sizeof(uintptr(0))
	return unsafe.Sizeof(x) >= size && unsafe.Alignof(x) >= size && *(*uintptr)(unsafe.Pointer(&x)) == 0
}

// IsNil reports whether x is nil.
func IsNil[T any](x T) bool {
	if !MayBeNil(x) {
		return false
	}
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Map, reflect.Slice, reflect.Chan, reflect.Func, reflect.Interface:
		return true
	default:
		return false
	}
}
