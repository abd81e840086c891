package stacks

import (
	"fmt"
	"slices"
	"testing"
)

func TestGroupIgnoresArgumentsAgeAndCreator(t *testing.T) {
	d := Dump{
		"1": "goroutine 1 [select]:\nmain.(*T).f(0x1, {0x2})\n\t/a (b)/x.go:3 +0x1d\ncreated by main.g in goroutine 9\n\t/x.go:9 +0x1",
		"2": "goroutine 2 [select, 5 minutes]:\nmain.(*T).f(...)\n\t/a (b)/x.go:3\n",
		"3": "goroutine 3 [running]:\nmain.h()\n\t/x.go:7 +0x2\n",
		"4": "goroutine 4 [running]:\nmain.other()\n\t/x.go:8 +0x2\n",
	}
	want := []Group{{2, "select", "main.(*T).f\n\t/a (b)/x.go:3\n"}, {1, "running", "main.h\n\t/x.go:7\n"}}
	if got := d.Group([]string{"3", "2", "1", "99"}); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

type marked struct{ calls int }

var kept = new(marked)

//go:noinline
func (m *marked) capture() Dump {
	d := Capture(".(*marked).")
	m.calls++ // a trace shows an argument exactly only while it is live
	return d
}

func TestCaptureFindsTheCurrentGoroutine(t *testing.T) {
	if got := kept.capture().Group([]string{fmt.Sprintf("%p", kept)}); len(got) != 1 || got[0].State != "running" {
		t.Errorf("got %+v, want one running goroutine", got)
	}
}
