package vetdriver

import "testing"

func TestOnlyALaterLanguageAsksForARebuild(t *testing.T) {
	for _, c := range []struct {
		toolchain, own string
		want           bool
	}{
		{"go1.27.3", "go1.26.8", true},
		{"go1.27rc1 X:other", "go1.26.8 X:some", true},
		{"go1.26.9", "go1.26.8", false},
		{"go1.26.8", "go1.27.3", false},
		{"go1.27.3", "devel +abc", false},
		{"", "go1.26.8", false},
	} {
		if got := isLater(c.toolchain, c.own); got != c.want {
			t.Errorf("isLater(%q, %q) = %v", c.toolchain, c.own, got)
		}
	}
}
