package health

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/basin/basin/internal/base/units"
)

// whole returns n with its thousands set apart.
func whole(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// number returns x with a decimal only where that matters.
func number(x float64) string {
	if x >= 10 {
		return whole(int64(math.Round(x)))
	}
	return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64)
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}

func percent(part, all int64) string { return fmt.Sprintf("%.0f%%", share(part, all)) }

// share returns part as a percentage of all, within 0 and 100.
func share(part, all int64) float64 {
	return min(max(100*float64(part)/float64(max(all, 1)), 0), 100)
}

func span(h history) string { return roughly(h.span()) }

func roughly(d time.Duration) string {
	d = max(d.Round(time.Second), time.Second)
	if d < 2*time.Minute {
		return fmt.Sprintf("%d s", d/time.Second)
	}
	return fmt.Sprintf("%d min", d/time.Minute)
}

func duration(d time.Duration) string { return units.Nanoseconds(float64(d)) }

func size(bytes int64) string { return units.Bytes(float64(bytes)) }
