package list

// Spares is a free list. The zero value is empty.
type Spares[T any] []*T

// Get removes and returns the newest spare, or a new T if there is none.
func (s *Spares[T]) Get() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	v := (*s)[last]
	(*s)[last] = nil
	*s = (*s)[:last]
	return v
}

// Put adds v.
func (s *Spares[T]) Put(v *T) { *s = append(*s, v) }
