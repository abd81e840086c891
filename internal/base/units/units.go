// Package units writes times and sizes for people to read, with three digits.
package units

import (
	"math"
	"strconv"
)

// Digits formats x with three significant digits, but with at most two decimals
// and with all of its whole part.
func Digits(x float64) string {
	scale := 1.0
	if a := math.Abs(x); a < 10 {
		scale = 100
	} else if a < 100 {
		scale = 10
	}
	return strconv.FormatFloat(math.Round(x*scale)/scale, 'f', -1, 64)
}

// Nanoseconds formats a time, as in "1.5 ms".
func Nanoseconds(ns float64) string { return scaled(ns, 1000, "ns", "µs", "ms", "s") }

// Bytes formats a size, as in "1.5 KiB".
func Bytes(n float64) string { return scaled(n, 1024, "B", "KiB", "MiB", "GiB") }

func scaled(x, step float64, units ...string) string {
	for len(units) > 1 && x >= step-0.5 { // what would round up to step takes the next unit
		x, units = x/step, units[1:]
	}
	return Digits(x) + " " + units[0]
}
