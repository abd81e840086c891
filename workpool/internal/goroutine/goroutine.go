// Package goroutine tells goroutines apart, and keeps a value for each.
package goroutine

import "math/bits"

// An ID names a goroutine while it lives. A later one may get the same.
type ID uint64

// An Entry is one goroutine's place in a Table.
type Entry[T any] struct {
	Value T
	id    ID
	next  *Entry[T]
}

// ID returns the goroutine that e was last added for.
func (e *Entry[T]) ID() ID { return e.id }

// A Table finds entries by goroutine. Its users supply the entries, which makes
// it several times as fast as a map at adding and removing one. The zero value
// is empty. It is not safe for concurrent use.
type Table[T any] struct {
	buckets []*Entry[T] // a power of two long
	len     int
}

const fewestBuckets = 8

func (t *Table[T]) bucket(id ID) **Entry[T] {
	const golden = 0x9e3779b97f4a7c15
	i, _ := bits.Mul64(uint64(id)*golden, uint64(len(t.buckets)))
	return &t.buckets[i]
}

// Find returns the entry of a goroutine, or nil.
func (t *Table[T]) Find(id ID) *Entry[T] {
	if t.len == 0 {
		return nil
	}
	e := *t.bucket(id)
	for e != nil && e.id != id {
		e = e.next
	}
	return e
}

// Add makes e the entry of a goroutine that has none.
func (t *Table[T]) Add(e *Entry[T], id ID) {
	if t.len++; t.len > len(t.buckets) {
		t.resize(max(2*len(t.buckets), fewestBuckets))
	}
	b := t.bucket(id)
	e.id, e.next, *b = id, *b, e
}

// Remove takes out e, which must be in the table.
func (t *Table[T]) Remove(e *Entry[T]) {
	at := t.bucket(e.id)
	for *at != e {
		at = &(*at).next
	}
	*at, e.next = e.next, nil
	if t.len--; len(t.buckets) > 256 && t.len < len(t.buckets)/8 {
		t.resize(len(t.buckets) / 2)
	}
}

func (t *Table[T]) resize(n int) {
	old := t.buckets
	t.buckets = make([]*Entry[T], n)
	for _, e := range old {
		for e != nil {
			next, b := e.next, t.bucket(e.id)
			e.next, *b = *b, e
			e = next
		}
	}
}
