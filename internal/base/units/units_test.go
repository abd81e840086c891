package units

import "testing"

func TestFiguresHaveThreeDigitsAndTheLargestUnit(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Digits(0.126), "0.13"},
		{Digits(-12.34), "-12.3"},
		{Digits(12345.6), "12346"},
		{Nanoseconds(0), "0 ns"},
		{Nanoseconds(999.4), "999 ns"},
		{Nanoseconds(999.6), "1 µs"},
		{Nanoseconds(1.5e6), "1.5 ms"},
		{Nanoseconds(3600e9), "3600 s"},
		{Bytes(1023), "1023 B"},
		{Bytes(1536), "1.5 KiB"},
		{Bytes(1 << 40), "1024 GiB"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
