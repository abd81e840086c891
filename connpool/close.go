package connpool

import (
	"context"
	"io"
	"reflect"
	"time"
)

// The forms of a Close method that the pool can call, besides [io.Closer].
type (
	plainCloser   interface{ Close() }
	contextCloser interface{ Close(context.Context) error }
)

// closeByMethod is the default for [Config.Close].
func closeByMethod[T any](v T, timeout time.Duration) error {
	for _, receiver := range []any{v, &v} {
		switch c := receiver.(type) {
		case io.Closer:
			return c.Close()
		case plainCloser:
			c.Close()
			return nil
		case contextCloser:
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			return c.Close(ctx)
		}
	}
	return nil
}

// hasOtherClose reports whether T has a Close method that closeByMethod would
// pass over, and so leak every connection.
func hasOtherClose[T any]() bool {
	for _, t := range []reflect.Type{reflect.TypeFor[T](), reflect.TypeFor[*T]()} {
		if t.Implements(reflect.TypeFor[io.Closer]()) ||
			t.Implements(reflect.TypeFor[plainCloser]()) ||
			t.Implements(reflect.TypeFor[contextCloser]()) {
			return false
		}
		if _, ok := t.MethodByName("Close"); ok {
			return true
		}
	}
	return false
}
