package main

import (
	"io"
	"testing"
)

func BenchmarkInvoice(b *testing.B) {
	l := newLedger()
	for b.Loop() {
		if err := l.invoice(io.Discard, 20); err != nil {
			b.Fatal(err)
		}
	}
}
