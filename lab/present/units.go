// Package present puts a result into words and tables, which the terminal and
// the HTML report share.
//
// The package serves Basin's command and benchmarks, and makes no promise of
// stability.
package present

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/basin/basin/internal/base/units"
	"github.com/basin/basin/lab/result"
)

// Number formats x with about three digits, or all of them up to a million.
func Number(x float64) string {
	switch a := math.Abs(x); {
	case a >= 999.5e6:
		return units.Digits(x/1e9) + "G"
	case a >= 999_999.5:
		return units.Digits(x/1e6) + "M"
	case a >= 999.5:
		s := strconv.FormatFloat(math.Round(x), 'f', 0, 64)
		return s[:len(s)-3] + "," + s[len(s)-3:]
	}
	return units.Digits(x)
}

// Duration formats d with three digits.
func Duration(d time.Duration) string { return Nanoseconds(float64(d)) }

// Nanoseconds is [Duration] for a time that may have a fraction.
func Nanoseconds(ns float64) string { return units.Nanoseconds(ns) }

// Bytes formats a size with three digits.
func Bytes(n float64) string { return units.Bytes(n) }

// Times formats a ratio.
func Times(ratio float64) string {
	switch {
	case ratio >= 10:
		return Number(ratio) + "×"
	case ratio > 0 && ratio < 0.01:
		return "1/" + Number(1/ratio) + "×"
	}
	return fmt.Sprintf("%.2f×", ratio)
}

// Size names a size of pool.
func Size(s result.Size) string {
	if s.Queue == 0 {
		return Count(s.Workers, "worker") + ", no queue"
	}
	return fmt.Sprintf("%s, queue %d", Count(s.Workers, "worker"), s.Queue)
}

// Count puts a number before a noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Slug makes a name fit for a file or a benchmark.
func Slug(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return unicode.ToLower(r)
		}
		return '-'
	}, name)
}

// A ByteSize is the value of --live-heap, such as 64MiB.
type ByteSize int64

// UnmarshalText reads a number with its unit.
func (b *ByteSize) UnmarshalText(text []byte) error {
	const maxLiveHeap = 16 << 30 // so that a slip of the finger does not take the machine
	number := strings.TrimRightFunc(string(text), unicode.IsLetter)
	unit := strings.ToLower(string(text[len(number):]))
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	scale := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}[unit]
	switch {
	case err != nil || scale == 0 || n < 0:
		return fmt.Errorf("%q is not a size like 256MiB", text)
	case unit == "" && n > 0 && n < 1<<16:
		return fmt.Errorf("%q needs a unit, as in %sMiB", text, text)
	case n*scale > maxLiveHeap:
		return fmt.Errorf("%q is over the limit of %s", text, Bytes(maxLiveHeap))
	}
	*b = ByteSize(n * scale)
	return nil
}
